/* Fills a class that came by value. */
#include "restore/api.h"
#include "restore/scope.h"
#include "restore/tracker.h"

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
    int status;
    BEGIN_LOCKED(state->lock);
    /* Taken out first, so that the attributes end up in the sender's order. Without the GIL, a
     * thread that has the class would miss it meanwhile. */
    PyObject *old = Py_XNewRef(dict_item(type->tp_dict, name));
    bool is_in_use = FREE_THREADED && tracked_field(state, cls, TRACKED_NAMES) != Py_None;
    PyType_Modified(type);
    status = old && !is_in_use ? PyDict_DelItem(type->tp_dict, name) : 0;
    if (status == 0 && is_text && !intercepted) {
        status = native_setattr(state, Py_TYPE(cls))(cls, name, value);
    } else if (status == 0) {
        /* A class body may define __name__ or __dict__, which no assignment can. */
        status = PyDict_SetItem(type->tp_dict, name, value);
    }
    PyType_Modified(type);
    Py_XDECREF(old);
    END_LOCKED();
    return status;
}

static int apply_extras(State *state, PyObject *cls, PyObject *extras) {
    PyObject *result = ASK_LOAD(state, class_extra, cls, extras);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* The alias that the class is to get or None, borrowed. NULL, with or without an error, where the
 * class is the loader's own. `owner` is the scope, or in the first release the class's id. */
static PyObject *pending_alias(State *state, const Loading *load, PyObject *cls, PyObject *owner) {
    const Scope *scope = as_scope(state, owner);
    scope = scope || !load ? scope : (Scope *)load->fallback;
    if (!scope) {
        return PyUnicode_CheckExact(owner) && is_copy_of(state, cls, owner) ? Py_None : NULL;
    }
    PyObject *address = scope->filling ? PyLong_FromVoidPtr(cls) : NULL;
    PyObject *alias = address ? dict_item(scope->filling, address) : NULL;
    Py_XDECREF(address);
    return alias;
}

/* Removes what an earlier send gave the class, unless it is among `names` again. */
static int prune(State *state, PyObject *cls, PyObject *names) {
    PyObject *earlier = Py_XNewRef(tracked_field(state, cls, TRACKED_NAMES));
    int status = PyErr_Occurred() ? -1 : 0;
    Py_ssize_t count = earlier && PyTuple_Check(earlier) ? PyTuple_GET_SIZE(earlier) : 0;
    PyObject *kept = count ? PySet_New(names) : NULL;
    for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
        PyObject *name = PyTuple_GET_ITEM(earlier, i);
        status = kept ? PySet_Contains(kept, name) : -1;
        if (!status && PyUnicode_CheckExact(name) &&
            dict_item(((PyTypeObject *)cls)->tp_dict, name)) {
            status = native_setattr(state, Py_TYPE(cls))(cls, name, NULL);
        }
        status = status < 0 ? -1 : 0;
    }
    Py_XDECREF(kept);
    Py_XDECREF(earlier);
    return status;
}

static int finish(State *state, PyObject *const *args, Py_ssize_t count, PyObject *alias) {
    PyObject *cls = args[0], *names = PyTuple_New(count / 2 - 1);
    for (Py_ssize_t i = 2; names && i < count; i += 2) {
        PyTuple_SET_ITEM(names, i / 2 - 1, Py_NewRef(args[i]));
    }
    if (!names || prune(state, cls, names) < 0) {
        Py_XDECREF(names);
        return -1;
    }
    bool failed;
    BEGIN_LOCKED(state->lock);
    failed = set_tracked_field(state, cls, TRACKED_NAMES, names) < 0 ||
             (alias != Py_None && track_alias(state, cls, alias) < 0);
    END_LOCKED();
    return failed ? -1 : 0;
}

static PyObject *fill(PyObject *module, PyObject *const *args, Py_ssize_t count, bool is_last) {
    State *state = state_of_module(module);
    const Loading *load = take_load();
    if (count < 2 || count % 2 || !PyType_Check(args[0])) {
        return refuse_arguments(state, "fill_class");
    }
    PyObject *cls = args[0], *alias = Py_XNewRef(pending_alias(state, load, cls, args[1]));
    if (!alias) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    int status = 0;
    if (PyType_HasFeature((PyTypeObject *)cls, Py_TPFLAGS_IMMUTABLETYPE)) {
        refuse_arguments(state, "fill_class");
        status = -1;
    }
    for (Py_ssize_t i = 2; status == 0 && i < count; i += 2) {
        status = args[i] == Py_None ? apply_extras(state, cls, args[i + 1])
                                    : set_class_attribute(state, cls, args[i], args[i + 1]);
        if (status == 0 && args[i] == Py_None && !is_last) {
            /* It has generated methods, which an earlier send may have had among its own. */
            status = set_tracked_field(state, cls, TRACKED_NAMES, Py_NewRef(Py_None));
        }
    }
    status = status == 0 && is_last ? finish(state, args, count, alias) : status;
    Py_DECREF(alias);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *fill_class(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return fill(module, args, count, false);
}

PyObject *finish_class(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return fill(module, args, count, true);
}
