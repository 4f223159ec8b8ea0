/* The interpreter's own small objects that pickle has no reducer for, or a poor one. */
#include "write/globals.h"
#include "write/places.h"

static bool is_dict_view(PyTypeObject *type) {
    return type == &PyDictKeys_Type || type == &PyDictValues_Type || type == &PyDictItems_Type;
}

bool is_internal_type(PyTypeObject *type) {
    return type == &PyCell_Type || type == &PyMethod_Type || type == &PyClassMethod_Type ||
           type == &PyStaticMethod_Type || type == &PyProperty_Type ||
           type == &PyGetSetDescr_Type || type == &PyClassMethodDescr_Type ||
           type == &PyDictProxy_Type || type == &PyCFunction_Type || is_dict_view(type);
}

static void add_attribute(Program *program, PyObject *obj, PyObject *name) {
    add_new(program, STEP_VALUE, program->failed ? NULL : PyObject_GetAttr(obj, name));
}

static int write_cell(Writer *w, PyObject *cell) {
    Program program = program_begin(w);
    open_call(&program, NAME_CELL);
    close_call(&program);
    add_created(&program, true);
    PyObject *content = cell_content(cell);
    if (content) {
        open_call(&program, NAME_SETATTR);
        add_self(&program);
        add_text(&program, w->state->text.cell_contents);
        add_value(&program, content);
        close_statement(&program);
    }
    return program_run(&program, cell);
}

/* Whether getattr(self, name) gives this method on the receiver. A plain function of an importable
 * class is found even while self is empty. Any other descriptor may look at self's state. */
static int is_found_by_name(Writer *w, PyObject *method) {
    State *state = w->state;
    PyObject *function = PyMethod_GET_FUNCTION(method), *self = PyMethod_GET_SELF(method);
    PyObject *name = NULL, *found = NULL, *inner = NULL;
    int status = optional_attribute(function, state->text.__name__, &name);
    if (status <= 0 || !PyUnicode_CheckExact(name)) {
        Py_XDECREF(name);
        return status < 0 ? -1 : 0;
    }
    PyTypeObject *owner = PyType_Check(self) && type_lookup((PyTypeObject *)self, name)
                              ? (PyTypeObject *)self
                              : Py_TYPE(self);
    PyObject *defined = type_lookup(owner, name);
    if (defined && Py_IS_TYPE(defined, &PyClassMethod_Type)) {
        defined = inner = PyObject_GetAttr(defined, state->text.dunder_func);
    }
    bool is_computed = defined && !PyFunction_Check(defined) && Py_TYPE(defined)->tp_descr_get &&
                       !PyType_Check(self) && !is_unbuilt(w, self) && !is_inside_definition(w);
    Py_INCREF(owner);
    status = defined == function || is_computed ? optional_attribute(self, name, &found) : 0;
    if (status > 0) {
        bool same = PyMethod_Check(found) && PyMethod_GET_FUNCTION(found) == function &&
                    PyMethod_GET_SELF(found) == self;
        status = same && !is_computed ? is_importable(state, (PyObject *)owner, NULL) : same;
    }
    Py_DECREF(owner);
    Py_XDECREF(found);
    Py_XDECREF(inner);
    Py_DECREF(name);
    return PyErr_Occurred() ? -1 : status;
}

int write_if_of_process(Writer *w, PyObject *method) {
    PyObject *self =
        PyMethod_Check(method) ? PyMethod_GET_SELF(method) : PyCFunction_GET_SELF(method);
    const char *name = self ? Py_TYPE(self)->tp_name : "";
    if (!strstr(name, "Random") && !strstr(name, "Shell")) {
        return DECLINED;
    }
    return write_with_policy(w, method, w->state->of_send.reduce_method_of_process);
}

static int write_method(Writer *w, PyObject *method) {
    int status = write_if_of_process(w, method);
    if (status != DECLINED) {
        return status;
    }
    int by_name = w->options.by_value ? is_found_by_name(w, method) : 1;
    if (by_name) {
        return by_name < 0 ? write_failed(w, method) : DECLINED;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_METHOD);
    add_value(&program, PyMethod_GET_FUNCTION(method));
    add_value(&program, PyMethod_GET_SELF(method));
    return run_call(&program, method);
}

static int take_referent(PyObject *referent, void *place) {
    *(PyObject **)place = referent;
    return 1;
}

/* The mapping behind a proxy or a view. Borrowed. */
static PyObject *viewed_mapping(PyObject *view) {
    PyObject *mapping = Py_None;
    (void)Py_TYPE(view)->tp_traverse(view, take_referent, (void *)&mapping);
    return mapping;
}

/* A dict with the same keys or values: the other half may be large, or unable to travel. */
static PyObject *half_of_dict(PyObject *view) {
    bool keys = Py_IS_TYPE(view, &PyDictKeys_Type);
    PyObject *source = keys ? Py_NewRef(view) : PyObject_CallOneArg((PyObject *)&PyEnum_Type, view);
    PyObject *dict = !source ? NULL
                     : keys
                         ? PyObject_CallMethod((PyObject *)&PyDict_Type, "fromkeys", "(O)", source)
                         : PyObject_CallOneArg((PyObject *)&PyDict_Type, source);
    Py_XDECREF(source);
    return dict;
}

static int write_dict_view(Writer *w, PyObject *view) {
    PyObject *dict = viewed_mapping(view);
    bool items = Py_IS_TYPE(view, &PyDictItems_Type);
    bool whole = items || w->canon || memo_find(&w->memo, dict) >= 0;
    const char *method = items ? "items" : Py_IS_TYPE(view, &PyDictKeys_Type) ? "keys" : "values";
    PyObject *sent = whole ? Py_NewRef(dict) : half_of_dict(view);
    if (!sent) {
        return -1;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_GETATTR);
    add_name(&program, NAME_DICT);
    add_new(&program, STEP_TEXT, PyUnicode_FromString(method));
    close_call(&program);
    add_opcode(&program, OP_MARK);
    add_new(&program, STEP_VALUE, sent);
    return run_call(&program, view);
}

int write_internal(Writer *w, PyObject *obj) {
    assert(may_run_python(w));
    PyTypeObject *type = Py_TYPE(obj);
    State *state = w->state;
    if (!w->options.by_value && !w->options.rebuild) {
        return DECLINED;
    }
    if (type == &PyMethod_Type) {
        return write_method(w, obj);
    }
    if (type == &PyCFunction_Type) {
        return write_if_of_process(w, obj);
    }
    if (type == &PyCell_Type) {
        return write_cell(w, obj);
    }
    if (is_dict_view(type)) {
        return write_dict_view(w, obj);
    }
    Program program = program_begin(w);
    if (type == &PyDictProxy_Type) {
        open_call(&program, NAME_MAPPING_PROXY);
        add_value(&program, viewed_mapping(obj));
    } else if (type == &PyProperty_Type) {
        open_call(&program, NAME_PROPERTY);
        add_attribute(&program, obj, state->text.fget);
        add_attribute(&program, obj, state->text.fset);
        add_attribute(&program, obj, state->text.fdel);
        add_attribute(&program, obj, state->text.__doc__);
    } else if (type == &PyClassMethod_Type || type == &PyStaticMethod_Type) {
        open_call(&program, type == &PyClassMethod_Type ? NAME_CLASSMETHOD : NAME_STATICMETHOD);
        add_attribute(&program, obj, state->text.dunder_func);
    } else {
        /* getattr() on the class would invoke the descriptor. */
        open_call(&program, NAME_GETITEM);
        open_call(&program, NAME_VARS);
        add_value(&program, (PyObject *)PyDescr_TYPE(obj));
        close_call(&program);
        add_text(&program, PyDescr_NAME(obj));
    }
    return run_call(&program, obj);
}
