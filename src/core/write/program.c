#include "write/program.h"

#include "write/globals.h"
#include "write/leaves.h"
#include "write/places.h"

PyObject *make_names(void) {
#define NAME_ROW(id, module, name) {module, name},
    static const char *const rows[][2] = {FOR_EACH_NAME(NAME_ROW)};
    PyObject *names = PyTuple_New(NAME_COUNT);
    for (int i = 0; names && i < NAME_COUNT; i++) {
        PyObject *pair = Py_BuildValue("ss", rows[i][0], rows[i][1]);
        if (!pair) {
            Py_CLEAR(names);
            break;
        }
        PyTuple_SET_ITEM(names, i, pair);
    }
    return names;
}

int put_name(Writer *w, Name name) {
    PyObject *pair = PyTuple_GET_ITEM(w->state->names, name);
    Py_ssize_t index = memo_find(&w->memo, pair);
    if (index >= 0) {
        return put_get(w, index);
    }
    if (put_own_global(w, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1)) < 0) {
        return -1;
    }
    return memoize_slowly(w, pair);
}

void add_arguments(Program *program, PyObject *tuple, Py_ssize_t first) {
    Py_ssize_t size = PyTuple_GET_SIZE(tuple) - first;
    int protocol = program->w->options.protocol;
    bool marked = size > 3 || protocol < (size ? 2 : 1);
    if (marked) {
        add_opcode(program, OP_MARK);
    }
    for (Py_ssize_t i = 0; i < size; i++) {
        add_value(program, PyTuple_GET_ITEM(tuple, first + i));
    }
    add_opcode(program, marked ? OP_TUPLE : tuple_opcode(size));
}

void drop_steps(Writer *w, Py_ssize_t keep) {
    while (w->step_count > keep) {
        PyObject *object = w->steps[--w->step_count].object;
        if (object) {
            release(w, object);
        }
    }
}

int program_run(Program *program, PyObject *obj) {
    Writer *w = program->w;
    if (program->failed) {
        drop_steps(w, program->first);
        /* A lookup for a later step may have cleared the error of a step that found no room. */
        if (!PyErr_Occurred()) {
            PyErr_NoMemory();
        }
        return -1;
    }
    /* Reversed, the steps form a stack, and a deep walk holds only those still to come. */
    for (Step *low = w->steps + program->first, *high = w->steps + w->step_count - 1; low < high;
         low++, high--) {
        Step kept = *low;
        *low = *high;
        *high = kept;
    }
    Frame frame = {obj, NULL, w->last_consumer, program->first, .kind = FRAME_PROGRAM};
    w->last_consumer = w->depth + 1;
    return push_frame(w, &frame);
}

static int mark_created(Writer *w, Frame *frame, int flags) {
    int written_meanwhile = memoize_last(w, frame->object, flags & CREATED_USED_AGAIN);
    if (written_meanwhile > 0) {
        drop_steps(w, frame->size);
    }
    if (flags & CREATED_EMPTY) {
        frame->flags |= FRAME_UNBUILT;
        note_unbuilt(w);
    }
    if (flags & CREATED_KEEPS_PARTS) {
        w->last_consumer = frame->cursor;
    }
    return written_meanwhile;
}

static int run_step(Writer *w, Frame *frame, const Step *step) {
    switch (step->kind) {
    case STEP_VALUE:
        return put_leaf(w, step->object, false) ? DONE : write_object(w, step->object, false);
    case STEP_UNHOOKED:
        return write_unhooked(w, step->object, false);
    case STEP_TEXT:
        return put_text(w, step->object);
    case STEP_PAYLOAD:
        return put_payload(w, raw_buffer_payload(step->object), step->number);
    case STEP_GATHERED:
        return put_gathered(w, step->object);
    case STEP_PIECES:
        return put_pieces(w, step->object);
    case STEP_SIZE:
        return put_size(w, step->number);
    case STEP_NAME:
        return put_name(w, (Name)step->number);
    case STEP_CREATED:
        return mark_created(w, frame, step->number);
    case STEP_INSTANCE:
        w->last_consumer = frame->cursor;
        return write_after_class(w, frame->object, step->object);
    case STEP_RESUME:
        return write_deferred(w, step->object);
    case STEP_SELF:
        return put_get(w, memo_find(&w->memo, frame->object));
    case STEP_REMEMBER:
        return memoize_always(w, step->object);
    case STEP_SCOPE:
        return write_scope(w, step->object);
    case STEP_ENCLOSE:
        enclose(w, step->object, step->number);
        return DONE;
    case STEP_APPENDS:
    case STEP_SETITEMS:
        return write_iterated(w, frame->object, step->object, step->kind == STEP_SETITEMS);
    case STEP_OWN_ITEMS:
        return PyList_Check(frame->object) ? write_list_items(w, frame->object)
                                           : write_dict_items(w, frame->object);
    default:
        put_opcode(&w->out, (Opcode)step->number);
        return DONE;
    }
}

int step_program(Writer *w, Frame *frame) {
    Py_ssize_t depth = w->depth;
    while (w->step_count > frame->size) {
        Step step = w->steps[--w->step_count];
        if (step.kind == STEP_OPCODE && w->out.end - w->out.cursor > OUTPUT_SLACK) {
            put_opcode(&w->out, (Opcode)step.number);
            continue;
        }
        int status = output_reserve(&w->out, 0) < 0 ? -1 : run_step(w, frame, &step);
        if (step.object) {
            release(w, step.object);
        }
        if (status < 0 || w->depth != depth) {
            return status < 0 ? -1 : MOVED;
        }
    }
    w->last_consumer = frame->cursor;
    return pop_frame(w);
}
