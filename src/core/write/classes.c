/* Classes by value: an empty class first, then its attributes, which may refer to it. */
#include "restore/tracker.h"
#include "write/code.h"
#include "write/globals.h"
#include "write/places.h"

typedef struct {
    PyTypeObject *type;
    PyObject *id;
    PyObject *seed;       /* what must be in the class body */
    PyObject *attributes; /* what is set afterwards */
    PyObject *stages; /* NULL, None, or the extras that go before and after the building hooks */
    Whereabouts found;
} Subject;

static PyObject *only_instance_of(PyObject *cls) {
    PyObject *const singletons[] = {Py_None, Py_NotImplemented, Py_Ellipsis};
    for (size_t i = 0; i < sizeof singletons / sizeof *singletons; i++) {
        if ((PyObject *)Py_TYPE(singletons[i]) == cls) {
            return singletons[i];
        }
    }
    return NULL;
}

/* Whether part of the class is machine code, which cannot travel. */
static bool is_native(State *state, PyTypeObject *type) {
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) ||
        PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE)) {
        return true;
    }
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(type->tp_dict, &position, &name, &value);) {
        bool is_method =
            Py_IS_TYPE(value, &PyMethodDescr_Type) || Py_IS_TYPE(value, &PyWrapperDescr_Type);
        if (is_method ? PyDescr_TYPE(value) == type
                      : name == state->text.__new__ && PyCFunction_Check(value) &&
                            PyCFunction_GET_SELF(value) == (PyObject *)type) {
            return true;
        }
    }
    return false;
}

/* Whether the receiver's class gets this entry by itself, or from the seed. */
static bool is_left_out(State *state, PyTypeObject *type, PyObject *name, PyObject *value) {
    if (Py_IS_TYPE(value, &PyMemberDescr_Type)) {
        return PyDescr_TYPE(value) == type && PyDescr_NAME(value) == name;
    }
    if (Py_IS_TYPE(value, &PyGetSetDescr_Type)) {
        return name == state->text.__dict__ || name == state->text.__weakref__;
    }
    if (name == state->text.__annotations__) {
        return PyDict_CheckExact(value) && !PyDict_GET_SIZE(value); /* made by looking at it */
    }
    return name == state->text.__slotnames__ || name == state->text.__classdictcell__;
}

/* From the layout, since __slots__ may have been an iterator, or changed since. */
static PyObject *slots_of(State *state, PyTypeObject *type) {
    PyObject *slots = PySequence_List(class_slot_names(type));
    bool adds_dict = type->tp_dictoffset && !type->tp_base->tp_dictoffset;
    bool adds_weak = type->tp_weaklistoffset && !type->tp_base->tp_weaklistoffset;
    if (slots && ((adds_dict && PyList_Append(slots, state->text.__dict__) < 0) ||
                  (adds_weak && PyList_Append(slots, state->text.__weakref__) < 0))) {
        Py_CLEAR(slots);
    }
    return slots;
}

static bool holds_lazy_annotations(State *state, PyObject *name) {
    return name == state->text.__annotate_func__ || name == state->text.__annotate__ ||
           name == state->text.__annotations_cache__;
}

static int sort_entry(State *state, const Subject *subject, PyObject *name, PyObject *value) {
    if (is_left_out(state, subject->type, name, value)) {
        return 0;
    }
    bool is_seed = name == state->text.__orig_bases__ ||
                   (name == state->text.__module__ && PyUnicode_Check(value));
    return PyDict_SetItem(is_seed ? subject->seed : subject->attributes, name, value);
}

static int sort_entries(State *state, Subject *subject, bool portable) {
    PyTypeObject *type = subject->type;
    bool needs_adjusting = portable || !Py_IS_TYPE(type, &PyType_Type);
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(type->tp_dict, &position, &name, &value);) {
        /* Names are compared by address, and those given to type() need not be interned. */
        Py_INCREF(name);
        if (PyUnicode_CheckExact(name)) {
            PyUnicode_InternInPlace(&name);
        }
        needs_adjusting |= holds_lazy_annotations(state, name);
        int status = sort_entry(state, subject, name, value);
        Py_DECREF(name);
        if (status < 0) {
            return -1;
        }
    }
    if (PyUnicode_Compare(class_qualname(type), class_name(type)) != 0 &&
        PyDict_SetItem(subject->seed, state->text.__qualname__, class_qualname(type)) < 0) {
        return -1;
    }
    if (class_slot_names(type)) {
        PyObject *slots = slots_of(state, type);
        int status = slots ? PyDict_SetItem(subject->seed, state->text.__slots__, slots) : -1;
        Py_XDECREF(slots);
        if (status < 0) {
            return -1;
        }
    }
    if (!needs_adjusting) {
        return 0;
    }
    subject->stages = ASK_SEND(state, adjust_class, type, subject->seed, subject->attributes,
                               portable ? Py_True : Py_False);
    return subject->stages ? 0 : -1;
}

static void add_skeleton(Program *program, const Subject *subject) {
    PyTypeObject *type = subject->type;
    open_call(program, NAME_SKELETON);
    add_value(program, (PyObject *)Py_TYPE(type));
    add_text(program, class_name(type));
    add_arguments(program, type->tp_bases, 0);
    add_opcode(program, OP_MARK);
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(subject->seed, &position, &name, &value);) {
        add_text(program, name);
        add_text(program, value);
    }
    add_opcode(program, OP_DICT);
    add_value(program, subject->id);
    add_place(program, (PyObject *)type, &subject->found);
    close_call(program);
    add_created(program, true);
    add_enclosure(program, &subject->found);
}

static void open_filling(Program *program, const Subject *subject, Name function) {
    open_call(program, function);
    add_self(program);
    add_scope(program, subject->found.origin);
}

/* An attribute or a method's global may be an instance, which is then built before the class is
 * whole. Each hook goes alone, in case the next one is what leads to the instance. */
static void add_building_hooks(Program *program, const Subject *subject) {
    State *state = program->w->state;
    PyObject *const hooks[] = {state->text.__new__,     state->text.__setstate__,
                               state->text.__setattr__, state->text.__hash__,
                               state->text.__eq__,      state->text.__init__};
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        PyObject *hook = dict_item(subject->attributes, hooks[i]);
        if (hook && hook != Py_None) {
            open_filling(program, subject, NAME_FILL_CLASS);
            add_text(program, hooks[i]);
            add_value(program, hook);
            close_statement(program);
        }
    }
}

enum { STAGE_OUTLINE, STAGE_DETAILS, STAGE_COUNT };

/* A description from which the receiver generates methods. See _by_value/portable_classes.py. */
static void add_stage(Program *program, const Subject *subject, Py_ssize_t stage) {
    PyObject *stages = subject->stages;
    if (stages && PyTuple_Check(stages) && PyTuple_GET_SIZE(stages) == STAGE_COUNT &&
        PyTuple_GET_ITEM(stages, stage) != Py_None) {
        open_filling(program, subject, NAME_FILL_CLASS);
        add_value(program, Py_None);
        add_value(program, PyTuple_GET_ITEM(stages, stage));
        close_statement(program);
    }
}

static bool is_method(PyObject *value) {
    PyTypeObject *type = Py_TYPE(value);
    return type == &PyFunction_Type || type == &PyClassMethod_Type ||
           type == &PyStaticMethod_Type || type == &PyProperty_Type;
}

static bool may_hold_instances(PyObject *value) {
    if (!PyTuple_CheckExact(value)) {
        return !is_method(value) && !is_atom(value);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(value); i++) {
        if (!is_atom(PyTuple_GET_ITEM(value, i))) {
            return true;
        }
    }
    return false;
}

static void add_attributes(Program *program, const Subject *subject, bool with_data) {
    open_filling(program, subject, with_data ? NAME_FINISH_CLASS : NAME_FILL_CLASS);
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(subject->attributes, &position, &name, &value);) {
        if (with_data || !may_hold_instances(value)) {
            add_text(program, name);
            add_new(program, STEP_VALUE,
                    program->failed ? NULL
                                    : travelling_value(program->w, (PyObject *)subject->type,
                                                       &subject->found, name, value));
        }
    }
    close_statement(program);
}

static int write_by_value(Writer *w, const Subject *subject) {
    bool has_data = false;
    PyObject *name, *value;
    for (Py_ssize_t position = 0; dict_next(subject->attributes, &position, &name, &value);) {
        has_data |= may_hold_instances(value);
    }
    Program program = program_begin(w);
    add_skeleton(&program, subject);
    add_stage(&program, subject, STAGE_OUTLINE);
    add_building_hooks(&program, subject);
    add_stage(&program, subject, STAGE_DETAILS);
    if (has_data) {
        add_attributes(&program, subject, false); /* the hooks may call any method */
    }
    add_attributes(&program, subject, true);
    return program_run(&program, (PyObject *)subject->type);
}

/* A worker that is forked later has this very class, and must know what a send may take away. */
static int note_names(Writer *w, const Subject *subject) {
    PyObject *cls = (PyObject *)subject->type;
    if (w->options.portable || is_copy_of(w->state, cls, subject->id)) {
        return 0;
    }
    return set_tracked_field(w->state, cls, TRACKED_NAMES, PySequence_Tuple(subject->attributes));
}

int write_class(Writer *w, PyObject *cls) {
    assert(may_run_python(w));
    State *state = w->state;
    PyObject *singleton = only_instance_of(cls);
    if (singleton) {
        Program program = program_begin(w);
        open_call(&program, NAME_TYPE);
        add_value(&program, singleton);
        return run_call(&program, cls);
    }
    int status = write_by_name(w, cls, NULL);
    if (status != DECLINED || (status = write_with_class_recipe(w, cls)) != DECLINED) {
        return status;
    }
    Subject subject = {.type = (PyTypeObject *)cls};
    if (is_native(state, subject.type)) {
        PyErr_Format(PyExc_TypeError,
                     "cannot pickle the class '%s': it is written in C, and cannot be imported "
                     "under that name",
                     subject.type->tp_name);
        return write_failed(w, cls);
    }
    subject.id = id_of_class(state, cls);
    subject.seed = subject.id ? PyDict_New() : NULL;
    subject.attributes = subject.seed ? PyDict_New() : NULL;
    bool ready = subject.attributes && sort_entries(state, &subject, w->options.portable) == 0 &&
                 locate_class(w, cls, &subject.found) == 0 && note_names(w, &subject) == 0;
    status = ready ? write_by_value(w, &subject) : -1;
    forget_whereabouts(&subject.found);
    Py_XDECREF(subject.stages);
    Py_XDECREF(subject.attributes);
    Py_XDECREF(subject.seed);
    Py_XDECREF(subject.id);
    return status;
}
