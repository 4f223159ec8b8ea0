/* Objects that a stream only names: globals, extension codes and persistent ids. */
#include "code/names.h"
#include "read/decoder.h"

/* PyImport_GetModule() waits for a module that another thread is still importing. */
static PyObject *import_module(PyObject *name) {
    PyObject *module = PyImport_GetModule(name);
    if (module && module != Py_None &&
        dict_item_or_error(PyImport_GetModuleDict(), name) == module) {
        return module;
    }
    Py_XDECREF(module);
    return PyErr_Occurred() ? NULL : PyImport_Import(name);
}

static PyObject *follow_path(State *state, PyObject *module, PyObject *name) {
    PyObject *path = PyUnicode_Split(name, state->text.dot, -1);
    PyObject *obj = path ? Py_NewRef(module) : NULL;
    for (Py_ssize_t i = 0; obj && i < PyList_GET_SIZE(path); i++) {
        Py_SETREF(obj, PyObject_GetAttr(obj, PyList_GET_ITEM(path, i)));
    }
    Py_XDECREF(path);
    return obj;
}

/* Words a missing attribute as this version's pickle does, since callers match on it. */
static void reword_missing(PyObject *module, PyObject *module_name, PyObject *name, bool dotted) {
    if (SINCE_3_14 && !dotted) {
        return;
    }
    PyObject *cause = take_exception();
    if (SINCE_3_14) {
        PyErr_Format(PyExc_AttributeError, "Can't resolve path %R on module %R", name, module_name);
    } else {
        const char *text = PyUnicode_AsUTF8(name);
        bool local = dotted && text && strstr(text, "<locals>");
        PyErr_Format(PyExc_AttributeError, "Can't get %sattribute %R on %R", local ? "local " : "",
                     name, module);
    }
    PyObject *error = take_exception();
    if (SINCE_3_14) {
        PyException_SetContext(error, cause);
    } else {
        Py_DECREF(cause);
    }
    restore_exception(error);
}

static PyObject *look_up(State *state, PyObject *module_name, PyObject *name, int protocol) {
    PyObject *module = import_module(module_name);
    if (!module) {
        return NULL;
    }
    bool dotted =
        protocol >= 4 && PyUnicode_FindChar(name, '.', 0, PyUnicode_GET_LENGTH(name), 1) >= 0;
    PyObject *obj = dotted ? follow_path(state, module, name) : PyObject_GetAttr(module, name);
    if (!obj && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        reword_missing(module, module_name, name, dotted);
    }
    Py_DECREF(module);
    return obj;
}

void explain_missing(State *state, PyObject *module_name, PyObject *name) {
    if (!PyErr_ExceptionMatches(PyExc_ImportError) &&
        !PyErr_ExceptionMatches(PyExc_AttributeError)) {
        return;
    }
    PyObject *error = take_exception();
    PyObject *result = ASK_LOAD(state, explain_missing, error, module_name, name);
    if (result ||
        error_is_a_fault(state, state->load_policy)) { /* it is right without the note too */
        PyErr_Clear();
        restore_exception(Py_NewRef(error));
    }
    Py_XDECREF(result);
    Py_DECREF(error);
}

/* After a name was not found. Keeps that error unless a library is known to have moved it. */
static PyObject *find_moved(State *state, PyObject *module_name, PyObject *name) {
    bool is_missing =
        PyErr_ExceptionMatches(PyExc_ImportError) || PyErr_ExceptionMatches(PyExc_AttributeError);
    if (!is_missing || !error_is_a_fault(state, state->load_policy)) {
        return NULL;
    }
    PyObject *error = take_exception(), *obj = ASK_LOAD(state, moved, module_name, name);
    if (obj == Py_NotImplemented) {
        Py_CLEAR(obj);
        restore_exception(Py_NewRef(error));
    }
    Py_DECREF(error);
    return obj;
}

/* Stored streams use operator.call, which Python 3.10 lacks. */
static PyObject *call(PyObject *unused, PyObject *const *args, Py_ssize_t count,
                      PyObject *keywords) {
    return count ? PyObject_Vectorcall(args[0], args + 1, (size_t)count - 1, keywords)
                 : PyErr_Format(PyExc_TypeError, "call() takes a function");
}

static PyMethodDef call_definition = {"call", (PyCFunction)(void (*)(void))call,
                                      METH_FASTCALL | METH_KEYWORDS, NULL};

PyObject *find_global(State *state, PyObject *module_name, PyObject *name, int protocol,
                      bool fix_imports) {
    if (PySys_Audit("pickle.find_class", "OO", module_name, name) < 0) {
        return NULL;
    }
    if (!PyUnicode_Check(module_name) || !PyUnicode_Check(name)) {
        return PyErr_Format(PyExc_TypeError, "find_class() takes two str, not %.100s and %.100s",
                            Py_TYPE(module_name)->tp_name, Py_TYPE(name)->tp_name);
    }
    if (protocol < 3 && fix_imports &&
        rename_global(state->names_from_python2, state->modules_from_python2, &module_name, &name) <
            0) {
        return NULL;
    }
    Py_INCREF(module_name); /* an import could change the tables that they came from */
    Py_INCREF(name);
    PyObject *obj = Py_XNewRef(native_global(module_name, name));
    if (!SINCE_3_11 && !obj && text_is(module_name, "_operator") && text_is(name, "call")) {
        obj = PyCFunction_New(&call_definition, NULL);
    } else if (!SINCE_3_11 && !obj && text_is(module_name, "enum") && text_is(name, "EnumType")) {
        obj = import_attribute("enum.EnumMeta");
    } else if (!obj && !(obj = look_up(state, module_name, name, protocol)) &&
               !(obj = find_moved(state, module_name, name))) {
        explain_missing(state, module_name, name);
    }
    Py_DECREF(module_name);
    Py_DECREF(name);
    return obj;
}

/* Why a stream that builds this class is no plain pickle. NULL with or without an error. */
static PyObject *cause_of_marker(State *state, PyObject *module_name, PyObject *name) {
    bool may_be_marker = PyUnicode_CheckExact(name) && PySet_Contains(state->markers, name) > 0;
    PyObject *cause = may_be_marker ? ASK_FILES(state, cause_of_marker, module_name, name) : NULL;
    if (cause == Py_None) {
        Py_CLEAR(cause);
    }
    return cause;
}

PyObject *find_for_reader(Reader *r, PyObject *module_name, PyObject *name) {
    State *state = r->state;
    return r->unpickler
               ? ASK(r->unpickler, state->text.find_class, module_name, name)
               : find_global(state, module_name, name, r->protocol, r->options->fix_imports);
}

/* The class itself, in case the stream only mentions it. Its arrays are read without joblib. */
static PyObject *find_array_class(Reader *r, PyObject *module_name, PyObject *name) {
    bool is_safe = r->gate && r->gate->is_safe;
    PyObject *obj = is_safe ? NULL : find_for_reader(r, module_name, name);
    if (is_safe || (!obj && PyErr_ExceptionMatches(PyExc_ImportError))) {
        PyErr_Clear();
        obj = placeholder_new(r->state, name, NULL, NULL);
    }
    Py_XSETREF(r->array_class, Py_XNewRef(obj));
    return obj;
}

/* Every global that a stream names is resolved here, whichever opcode names it. */
static PyObject *resolve_global(Reader *r, PyObject *module_name, PyObject *name) {
    resume_collector(r);
    PyObject *cause = cause_of_marker(r->state, module_name, name);
    if (!cause && PyErr_Occurred()) {
        return NULL;
    }
    if (unlikely(cause) && text_is(name, "NumpyArrayWrapper")) {
        Py_DECREF(cause);
        return find_array_class(r, module_name, name);
    }
    PyObject *obj = NULL;
    if (!r->gate) {
        obj = find_for_reader(r, module_name, name);
    } else if (!cause) {
        obj = guarded_global(r, module_name, name);
    } else {
        (void)refuse_load(r, "%U", cause);
    }
    if (unlikely(cause)) {
        Py_XSETREF(r->marker_cause, cause);
        Py_XSETREF(r->marker_class, Py_XNewRef(obj));
        r->foreign_cause = obj ? NULL : cause;
    }
    return unlikely(r->options->map_location) && obj ? placing_global(r, module_name, obj) : obj;
}

PyObject *read_global(Reader *r, uint8_t opcode) {
    PyObject *module_name = take_name(r, opcode);
    PyObject *name = module_name ? take_name(r, opcode) : NULL;
    PyObject *obj = name ? resolve_global(r, module_name, name) : NULL;
    Py_XDECREF(module_name);
    Py_XDECREF(name);
    return obj;
}

int load_stack_global(Reader *r) {
    if (require_items(r, 2) < 0) {
        return -1;
    }
    PyObject **first = r->top - 2;
    if (!PyUnicode_CheckExact(first[0]) || !PyUnicode_CheckExact(first[1])) {
        return reject(r, "STACK_GLOBAL requires str");
    }
    if (!r->unpickler && !PyUnicode_GET_LENGTH(first[0])) {
        return reject_as(r, PyExc_ValueError, "Empty module name");
    }
    return replace_from(r, first, resolve_global(r, first[0], first[1]));
}

static PyObject *find_extension(Reader *r, PyObject *code) {
    PyObject *pair = Py_XNewRef(dict_item_or_error(r->state->extension_names, code));
    PyObject *obj = NULL;
    if (!pair) {
        if (!PyErr_Occurred()) {
            (void)reject_as(r, PyExc_ValueError, "unregistered extension code %S", code);
        }
        return NULL;
    }
    if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2 ||
        !PyUnicode_Check(PyTuple_GET_ITEM(pair, 0)) ||
        !PyUnicode_Check(PyTuple_GET_ITEM(pair, 1))) {
        PyErr_Format(PyExc_ValueError, "_inverted_registry[%S] isn't a 2-tuple of strings", code);
    } else {
        obj = resolve_global(r, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1));
    }
    Py_DECREF(pair);
    return obj;
}

/* copyreg's cache is not used: what another load has put there would not pass the gate. */
int load_extension(Reader *r, long code) {
    PyObject *key = code < 0 ? NULL : PyLong_FromLong(code);
    PyObject *obj = key ? find_extension(r, key) : NULL;
    Py_XDECREF(key);
    return push(r, obj);
}

int refuse_persistent_id(State *state) {
    PyErr_SetString(state->UnpicklingError, "A load persistent id instruction was encountered, "
                                            "but no persistent_load function was specified.");
    return -1;
}

int load_persistent(Reader *r) {
    if (require_items(r, 1) < 0) {
        return -1;
    }
    resume_collector(r);
    if (r->persistent) {
        PyObject *gate = r->gate ? (PyObject *)r->gate : Py_None;
        return replace_from(r, r->top - 1,
                            PyObject_CallFunctionObjArgs(r->persistent, gate, r->top[-1], NULL));
    }
    if (!r->unpickler) {
        return refuse_persistent_id(r->state);
    }
    PyObject *name = r->state->text.persistent_load;
    return replace_from(r, r->top - 1, PyObject_CallMethodOneArg(r->unpickler, name, r->top[-1]));
}
