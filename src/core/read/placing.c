/* `map_location`. A stream that names nothing of torch pays nothing for it. */
#include "read/reader.h"

static bool may_be_of_torch(PyObject *module_name) {
    const char *name = PyUnicode_Check(module_name) ? PyUnicode_AsUTF8(module_name) : NULL;
    PyErr_Clear();
    return name && ((!strncmp(name, "torch", 5) && (!name[5] || name[5] == '.')) ||
                    !strcmp(name, "farpickle.restore"));
}

PyObject *placing_global(Reader *r, PyObject *module_name, PyObject *obj) {
    if (!may_be_of_torch(module_name)) {
        return obj;
    }
    if (!r->placer) {
        r->placer = ASK_LOAD(r->state, placer_for, r->options->map_location);
    }
    Py_SETREF(obj, r->placer ? ASK(r->placer, r->state->of_placer.stand_in, obj) : NULL);
    return obj;
}

static bool is_storage_class(PyObject *callable) {
    PyTypeObject *base = PyType_Check(callable) ? ((PyTypeObject *)callable)->tp_base : NULL;
    return base && !strcmp(base->tp_name, "torch._C.StorageBase");
}

PyObject *placed(Reader *r, PyObject *callable, PyObject *made) {
    /* Before protocol 4, a dotted name is a call of getattr. */
    if (PyCFunction_Check(callable) && !strcmp(builtin_definition(callable)->ml_name, "getattr")) {
        Py_SETREF(made, ASK(r->placer, r->state->of_placer.stand_in, made));
        return made;
    }
    bool is_storage = is_storage_from_buffer(callable) || is_storage_class(callable);
    /* The first argument of that function is only on its way through the host's memory. */
    if (is_storage && callable_below_mark(r, 2) != r->placer) {
        PyObject *host = r->state->text.cpu;
        Py_SETREF(made, PyObject_CallFunctionObjArgs(r->placer, made, host, NULL));
    }
    return made;
}
