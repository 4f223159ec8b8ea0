/* BUILD the general way: through __setstate__, or __dict__ and setattr(). */
#include "read/api.h"
#include "read/reader.h"

/* Calls `set` with each entry of `state`, which that call may change. */
static int set_each(PyObject *target, PyObject *state,
                    int (*set)(PyObject *, PyObject *, PyObject *)) {
    PyObject *key, *value;
    int status = 0;
    for (Py_ssize_t position = 0; !status && dict_next_ref(state, &position, &key, &value);) {
        if (PyUnicode_CheckExact(key)) {
            PyUnicode_InternInPlace(&key);
        }
        status = set(target, key, value);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return status;
}

static int update_dict(Reader *r, PyObject *obj, PyObject *state) {
    if (!PyDict_Check(state)) {
        return refuse_load(r, "state is not a dictionary");
    }
    PyObject *dict;
    int found = optional_attribute(obj, r->state->text.__dict__, &dict);
    if (found <= 0) {
        return found < 0 ? -1
                         : reject_as(r, PyExc_AttributeError,
                                     "'%.100s' object has no attribute '__dict__'",
                                     Py_TYPE(obj)->tp_name);
    }
    int status = set_each(dict, state, PyObject_SetItem);
    Py_DECREF(dict);
    return status;
}

int set_default_state(Reader *r, PyObject *obj, PyObject *state) {
    PyObject *slots = NULL;
    if (PyTuple_Check(state) && PyTuple_GET_SIZE(state) == 2) {
        slots = PyTuple_GET_ITEM(state, 1);
        state = PyTuple_GET_ITEM(state, 0);
    }
    if (state != Py_None && update_dict(r, obj, state) < 0) {
        return -1;
    }
    if (!slots || slots == Py_None) {
        return 0;
    }
    return PyDict_Check(slots) ? set_each(obj, slots, PyObject_SetAttr)
                               : refuse_load(r, "slot state is not a dictionary");
}

static int learn_uuid_safety(Reader *r, PyObject *obj, PyObject *state) {
    if (r->uuid_safety || !PyDict_CheckExact(state) || PyDict_GET_SIZE(state) != 1 ||
        !(type_info(r, Py_TYPE(obj)).flags & TYPE_UUID)) {
        return 0;
    }
    return optional_attribute(obj, r->state->text.is_safe, &r->uuid_safety) < 0 ? -1 : 0;
}

static int set_state(Reader *r, PyObject *obj, PyObject *state) {
    PyObject *method;
    resume_collector(r);
    if (type_info(r, Py_TYPE(obj)).flags & TYPE_OWN_STATE) { /* without making a bound method */
        PyObject *result = PyObject_CallMethodOneArg(obj, r->state->text.__setstate__, state);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    int found = optional_attribute(obj, r->state->text.__setstate__, &method);
    if (found < 0) {
        return -1;
    }
    if (!found) {
        return set_default_state(r, obj, state) < 0 ? blame_stream_unless_user(r) : 0;
    }
    PyObject *result = PyObject_CallOneArg(method, state);
    Py_DECREF(method);
    Py_XDECREF(result);
    return result ? learn_uuid_safety(r, obj, state) : -1;
}

static bool is_array_description(const Reader *r, PyObject *obj) {
    if (is_placeholder(r->state, obj) && is_placeholder(r->state, r->array_class)) {
        return ((Placeholder *)obj)->name == ((Placeholder *)r->array_class)->name;
    }
    return (PyObject *)Py_TYPE(obj) == r->array_class;
}

int load_build(Reader *r) {
    if (require_items(r, 2) < 0) {
        return -1;
    }
    PyObject *obj = r->top[-2], *state = r->top[-1];
    if (unlikely((PyObject *)Py_TYPE(obj) == r->marker_class)) {
        r->foreign_cause = r->marker_cause;
        return refuse_load(r, "%U", r->marker_cause);
    }
    if (unlikely(r->array_class) && is_array_description(r, obj)) {
        return load_raw_array(r);
    }
    note_filling(r, obj);
    int built = unlikely(r->gate) ? guard_build(r) : 0;
    built = built ? built : build_from_state(r, obj, state);
    if (built < 0 || (!built && set_state(r, obj, state) < 0)) {
        return -1;
    }
    /* No finalizer can run: the instance holds the values, or the collector has been resumed. */
    r->top--;
    Py_DECREF(state);
    return 0;
}

PyObject *farpickle_build(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 2) {
        return PyErr_Format(PyExc_TypeError, "build() takes an object and its state");
    }
    if (is_placeholder(state_of_module(module), args[0])) {
        Py_XSETREF(((Placeholder *)args[0])->state, Py_NewRef(args[1]));
        Py_RETURN_NONE;
    }
    Reader *r = reader_acquire(state_of_module(module), &(ReadOptions){0}, false);
    if (!r) {
        return NULL;
    }
    int status = set_state(r, args[0], args[1]);
    reader_release(r);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}
