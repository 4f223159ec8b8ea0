/* Finds or makes a class that came by value, and fills it. */
#include "restore/api.h"
#include "restore/script.h"
#include "restore/tracker.h"

/* The script's own class, or None. */
static PyObject *adopt_class(State *state, PyObject *origin) {
    PyObject *own = own_definition(state, origin);
    if (!own) {
        return NULL;
    }
    int declined = PyType_Check(own) ? is_worker(state) : 1;
    if (declined) {
        Py_SETREF(own, declined < 0 ? NULL : Py_NewRef(Py_None));
    }
    return own;
}

static bool making_runs_no_hooks(State *state, PyObject *metaclass, PyObject *bases) {
    PyObject *name = state->text.__init_subclass__;
    bool plain = metaclass == (PyObject *)&PyType_Type;
    for (Py_ssize_t i = 0; plain && i < PyTuple_GET_SIZE(bases); i++) {
        PyObject *base = PyTuple_GET_ITEM(bases, i);
        plain = Py_IS_TYPE(base, &PyType_Type) &&
                type_lookup((PyTypeObject *)base, name) == type_lookup(&PyBaseObject_Type, name);
    }
    return plain;
}

PyObject *restore_skeleton(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count != 6 || !PyType_Check(args[0]) || !PyUnicode_Check(args[1]) ||
        !PyTuple_CheckExact(args[2]) || !PyDict_CheckExact(args[3]) ||
        !PyUnicode_CheckExact(args[4])) {
        return refuse_arguments(state, "skeleton");
    }
    PyObject *metaclass = args[0], *bases = args[2], *id = args[4], *origin = args[5];
    PyObject *cls = class_with_id(state, id);
    if (cls || (cls = adopt_class(state, origin)) != Py_None) {
        return cls;
    }
    Py_SETREF(cls, making_runs_no_hooks(state, metaclass, bases)
                       ? PyObject_Vectorcall(metaclass, args + 1, 3, NULL)
                       : PyObject_Vectorcall(state->hook.create_class, args, 4, NULL));
    if (!cls || track_arrival(state, cls, id) < 0) {
        Py_XDECREF(cls);
        return NULL;
    }
    /* Another thread may have been faster. */
    PyObject *tracked = class_with_id(state, id);
    if (tracked) {
        Py_SETREF(cls, tracked);
    }
    return cls;
}

/* A metaclass's __setattr__ in Python has already seen these values, on the sender. */
static setattrofunc native_setattr(State *state, PyTypeObject *metaclass) {
    while (metaclass != &PyType_Type) {
        PyObject *method = type_lookup(metaclass, state->text.__setattr__);
        if (method && Py_IS_TYPE(method, &PyWrapperDescr_Type)) {
            return PyDescr_TYPE(method)->tp_setattro;
        }
        metaclass = metaclass->tp_base;
    }
    return PyType_Type.tp_setattro;
}

/* Whether the descriptor of `type` for this name keeps the value in the class's dict. */
static bool type_stores(State *state, PyObject *name) {
    return PyUnicode_Compare(name, state->text.__annotations__) == 0 ||
           PyUnicode_Compare(name, state->text.__abstractmethods__) == 0;
}

static int set_class_attribute(State *state, PyObject *cls, PyObject *name, PyObject *value) {
    PyTypeObject *type = (PyTypeObject *)cls;
    bool is_text = PyUnicode_CheckExact(name);
    PyObject *descriptor = is_text ? type_lookup(Py_TYPE(cls), name) : NULL;
    bool intercepted = descriptor && Py_TYPE(descriptor)->tp_descr_set;
    if (intercepted && type_stores(state, name)) {
        PyObject *own = type_lookup(&PyType_Type, name);
        return Py_TYPE(own)->tp_descr_set(own, cls, value);
    }
    /* Taken out first, so that the attributes end up in the sender's order. */
    PyObject *old = Py_XNewRef(PyDict_GetItem(type->tp_dict, name));
    PyType_Modified(type);
    int status = old ? PyDict_DelItem(type->tp_dict, name) : 0;
    if (status == 0 && is_text && !intercepted) {
        status = native_setattr(state, Py_TYPE(cls))(cls, name, value);
    } else if (status == 0) {
        /* A class body may define __name__ or __dict__, which no assignment can. */
        status = PyDict_SetItem(type->tp_dict, name, value);
    }
    PyType_Modified(type);
    Py_XDECREF(old);
    return status;
}

static int apply_extras(State *state, PyObject *cls, PyObject *extras) {
    PyObject *result = PyObject_CallFunctionObjArgs(state->hook.class_extra, cls, extras, NULL);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

PyObject *fill_class(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    State *state = state_of_module(module);
    if (count < 2 || count % 2 || !PyType_Check(args[0]) || !PyUnicode_CheckExact(args[1])) {
        return refuse_arguments(state, "fill_class");
    }
    PyObject *cls = args[0];
    if (!is_copy_of(state, cls, args[1])) {
        Py_RETURN_NONE;
    }
    if (PyType_HasFeature((PyTypeObject *)cls, Py_TPFLAGS_IMMUTABLETYPE)) {
        return refuse_arguments(state, "fill_class");
    }
    for (Py_ssize_t i = 2; i < count; i += 2) {
        if ((args[i] == Py_None ? apply_extras(state, cls, args[i + 1])
                                : set_class_attribute(state, cls, args[i], args[i + 1])) < 0) {
            return NULL;
        }
    }
    Py_RETURN_NONE;
}
