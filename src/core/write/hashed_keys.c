/* Cycles through keys. The receiver hashes a key as it fills a set or dict, which fails for an
 * instance that has no state yet. The rest of such a container is written once it has. Where
 * that cannot be, as in a frozenset, the instance is primed: it gets its simple attributes early.
 */
#include "write/leaves.h"
#include "write/program.h"

enum { DEEPEST_PART = 3, MOST_PARTS = 64 };

/* The depth of the frame that is still writing the state of `obj`, or -1. */
static Py_ssize_t unbuilt_frame(const Writer *w, PyObject *obj) {
    Py_ssize_t index = memo_find(&w->memo, obj), low = 0, high = index < 0 ? 0 : w->depth;
    while (low < high) {
        Py_ssize_t middle = low + (high - low) / 2;
        if (w->frames[middle].memo_mark > index) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    /* Its frame is the last one pushed before it was memoized, or the first one after. */
    for (Py_ssize_t at = Py_MAX(low - 1, 0); index >= 0 && at <= low && at < w->depth; at++) {
        if (w->frames[at].object == obj && w->frames[at].flags & FRAME_UNBUILT) {
            return at;
        }
    }
    return -1;
}

bool is_unbuilt(const Writer *w, PyObject *obj) { return unbuilt_frame(w, obj) >= 0; }

typedef struct {
    const Writer *w;
    PyObject *own_dict; /* of the object whose parts are visited, or NULL */
    int level;
    int parts_left;
    int count;
    Py_ssize_t found[MOST_PARTS]; /* depths of frames */
} Search;

/* Stops the traversal with 1 once enough was seen. */
static int visit_part(PyObject *part, void *argument) {
    Search *search = argument;
    PyObject *own_dict = search->own_dict;
    if (own_dict && part == own_dict && PyDict_CheckExact(part)) {
        return visit_referents(part, visit_part, search);
    }
    if (!hash_may_need_state(part) || PyType_Check(part)) {
        return 0;
    }
    bool is_instance = PyType_HasFeature(Py_TYPE(part), Py_TPFLAGS_HEAPTYPE);
    Py_ssize_t depth = is_instance ? unbuilt_frame(search->w, part) : -1;
    if (depth >= 0) {
        search->found[search->count++] = depth;
        return search->count == MOST_PARTS;
    }
    if (search->level == DEEPEST_PART || !PyObject_IS_GC(part) || search->parts_left-- <= 0) {
        return search->parts_left < 0;
    }
    DictView view;
    if (view_attributes(&view, part) < 0) {
        PyErr_Clear(); /* it still has its attributes without a dict, and those are visited */
    }
    search->level++;
    search->own_dict = view.dict;
    int status = visit_referents(part, visit_part, search);
    search->own_dict = own_dict;
    search->level--;
    return status;
}

/* Finds the unbuilt instances that the hash of `key` may read. */
static void search_key(Search *search, const Writer *w, PyObject *key) {
    search->w = w;
    search->own_dict = NULL;
    search->level = search->count = 0;
    search->parts_left = MOST_PARTS;
    if (has_unbuilt_key(w)) {
        (void)visit_part(key, search);
    }
}

static void add_early_attributes(Program *program, Py_ssize_t depth) {
    Writer *w = program->w;
    Frame *frame = &w->frames[depth];
    PyObject *obj = frame->object;
    /* What a reducer gave as the state is being written, one frame up. */
    bool reduced = frame->kind == FRAME_PROGRAM && depth + 1 < w->depth;
    PyObject *state = reduced ? frame[1].object : Py_None;
    frame->flags |= FRAME_PRIMED;
    PyObject *attributes = early_attributes(w->state, obj, state);
    PyObject *name, *value;
    program->failed |= !attributes;
    for (Py_ssize_t position = 0;
         attributes && PyDict_Next(attributes, &position, &name, &value);) {
        open_call(program, NAME_SET_PLAINLY);
        add_step(program, STEP_UNHOOKED, obj);
        add_value(program, name);
        add_value(program, value);
        close_statement(program);
    }
    Py_XDECREF(attributes);
}

static void add_priming(Program *program, PyObject *key) {
    Search search;
    search_key(&search, program->w, key);
    for (int i = 0; i < search.count && !program->failed; i++) {
        if (!(program->w->frames[search.found[i]].flags & FRAME_PRIMED)) {
            add_early_attributes(program, search.found[i]);
        }
    }
}

void add_priming_of_members(Program *program, PyObject *set) {
    if (program->w->canon) {
        return;
    }
    PyObject *members = set_members(set);
    program->failed |= !members;
    for (Py_ssize_t i = 0; members && i < PyTuple_GET_SIZE(members); i++) {
        if (hash_may_need_state(PyTuple_GET_ITEM(members, i))) {
            add_priming(program, PyTuple_GET_ITEM(members, i));
        }
    }
    Py_XDECREF(members);
}

int write_primed(Writer *w, PyObject *key) {
    Program program = program_begin(w);
    w->key_is_unbuilt = false;
    program.failed = enter_python(w) < 0;
    Py_INCREF(key);
    add_priming(&program, key);
    add_new(&program, STEP_VALUE, key);
    return program_run(&program, w->frames[w->depth - 1].object);
}

/* An iterator over what follows `key` in the top frame's set or dict. */
static PyObject *rest_after(const Frame *top, PyObject *key) {
    if (top->kind == FRAME_ITERATOR) {
        return Py_NewRef(PyList_GET_ITEM(top->held, 0));
    }
    bool pairs = top->kind == FRAME_DICT;
    PyObject *all = pairs ? PyDict_Items(top->object) : PySequence_List(top->object);
    PyObject *rest = all ? PyObject_GetIter(all) : NULL, *item;
    Py_XDECREF(all);
    while ((item = rest ? PyIter_Next(rest) : NULL)) {
        bool reached = (pairs ? PyTuple_GET_ITEM(item, 0) : item) == key;
        Py_DECREF(item);
        if (reached) {
            break;
        }
    }
    return rest;
}

/* w->deferred maps a depth to a list of (node, [rest, None, first item], whether pairs). */
static int defer(Writer *w, Py_ssize_t owner, PyObject *key, PyObject *value) {
    const Frame *top = &w->frames[w->depth - 1];
    if (enter_python(w) < 0 || (!w->deferred && !(w->deferred = PyDict_New()))) {
        return -1;
    }
    PyObject *first = value ? PyTuple_Pack(2, key, value) : Py_NewRef(key);
    PyObject *node = first ? node_of(w, top->object) : NULL;
    PyObject *rest = node ? rest_after(top, key) : NULL;
    PyObject *record =
        rest ? Py_BuildValue("O[OOO]O", node, rest, Py_None, first, value ? Py_True : Py_False)
             : NULL;
    PyObject *depth = record ? PyLong_FromSsize_t(owner) : NULL;
    PyObject *fresh = depth ? PyList_New(0) : NULL;
    PyObject *records = fresh ? PyDict_SetDefault(w->deferred, depth, fresh) : NULL;
    int status = records ? PyList_Append(records, record) : -1;
    Py_XDECREF(fresh);
    Py_XDECREF(depth);
    Py_XDECREF(record);
    Py_XDECREF(rest);
    Py_XDECREF(node);
    Py_XDECREF(first);
    w->frames[owner].flags |= FRAME_HAS_DEFERRED;
    return status;
}

int defer_if_unbuilt(Writer *w, PyObject *key, PyObject *value) {
    if (w->canon) { /* nobody will hash it */
        return 0;
    }
    Search search;
    search_key(&search, w, key);
    if (likely(!search.count)) {
        return 0;
    }
    Py_ssize_t owner = w->depth - 1;
    for (int i = 0; i < search.count; i++) {
        owner = Py_MIN(owner, search.found[i]);
    }
    const Frame *top = &w->frames[w->depth - 1];
    bool frozen = top->kind == FRAME_SET && top->flags & FRAME_FROZEN;
    /* A call or a __setstate__ on the way would see the container before it is whole. */
    if (frozen || owner < w->last_consumer || owner == w->depth - 1) {
        w->key_is_unbuilt = true;
        return 0;
    }
    Py_INCREF(key);
    Py_XINCREF(value);
    int status = defer(w, owner, key, value);
    Py_XDECREF(value);
    Py_DECREF(key);
    return status < 0 ? -1 : 1;
}

void add_deferred(Program *program) {
    Writer *w = program->w;
    PyObject *depth, *records;
    for (Py_ssize_t position = 0; PyDict_Next(w->deferred, &position, &depth, &records);) {
        w->frames[PyLong_AsSsize_t(depth)].flags &= (uint8_t)~FRAME_HAS_DEFERRED;
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(records); i++) {
            add_step(program, STEP_RESUME, PyList_GET_ITEM(records, i));
            add_opcode(program, OP_POP);
        }
    }
    PyDict_Clear(w->deferred);
}

/* The top frame has built its object. It becomes a program that fills what waited for that. */
int resume_deferred(Writer *w) {
    Frame *top = &w->frames[w->depth - 1];
    PyObject *depth = enter_python(w) < 0 ? NULL : PyLong_FromSsize_t(w->depth - 1);
    PyObject *records = depth ? PyObject_GetItem(w->deferred, depth) : NULL;
    Program program = program_begin(w);
    program.failed = !records || PyDict_DelItem(w->deferred, depth) < 0;
    for (Py_ssize_t i = records ? PyList_GET_SIZE(records) : 0; i--;) { /* steps run backwards */
        add_opcode(&program, OP_POP);
        add_step(&program, STEP_RESUME, PyList_GET_ITEM(records, i));
    }
    Py_XDECREF(records);
    Py_XDECREF(depth);
    Py_CLEAR(top->held);
    top->kind = FRAME_PROGRAM;
    top->flags &= FRAME_HAS_NODE;
    top->size = program.first;
    top->cursor = w->last_consumer;
    return program.failed ? -1 : MOVED;
}

int write_deferred(Writer *w, PyObject *record) {
    PyObject *node = PyTuple_GET_ITEM(record, 0), *container = PyTuple_GET_ITEM(node, 1);
    bool pairs = PyTuple_GET_ITEM(record, 2) == Py_True;
    Frame frame = {container, .kind = FRAME_ITERATOR,
                   .flags = FRAME_RESUMED | (pairs ? FRAME_PAIRS : 0)};
    if (enter_python(w) < 0 || put_get(w, memo_find(&w->memo, container)) < 0) {
        return -1;
    }
    frame.held = Py_NewRef(PyTuple_GET_ITEM(record, 1));
    return push_frame(w, &frame) < 0 || set_node(w, w->depth - 1, Py_NewRef(node)) < 0 ? -1 : MOVED;
}
