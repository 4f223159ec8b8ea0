/* Functions and code objects. Both modules read these fields, which Python.h declares: their
 * attributes would make dicts and run audit hooks. Each result is borrowed, and may be NULL. */
#ifndef FARPICKLE_CPYTHON_FUNCTIONS_H
#define FARPICKLE_CPYTHON_FUNCTIONS_H

#include "cpython/python.h"

#define FUNCTION_FIELD(name)                                                                       \
    static inline PyObject *function_##name(PyObject *function) {                                  \
        assert(PyFunction_Check(function));                                                        \
        return ((PyFunctionObject *)function)->func_##name;                                        \
    }
#define CODE_FIELD(type, name)                                                                     \
    static inline type code_##name(PyObject *code) {                                               \
        assert(PyCode_Check(code));                                                                \
        return ((PyCodeObject *)code)->co_##name;                                                  \
    }

/* clang-format off */
FUNCTION_FIELD(annotations) FUNCTION_FIELD(builtins) FUNCTION_FIELD(dict) FUNCTION_FIELD(doc)
FUNCTION_FIELD(name) FUNCTION_FIELD(qualname)
CODE_FIELD(int, argcount) CODE_FIELD(int, flags) CODE_FIELD(int, kwonlyargcount)
CODE_FIELD(int, posonlyargcount)
CODE_FIELD(PyObject *, consts) CODE_FIELD(PyObject *, filename)
CODE_FIELD(PyObject *, name) CODE_FIELD(PyObject *, names)

#if SINCE_3_11
CODE_FIELD(int, nfreevars) CODE_FIELD(PyObject *, exceptiontable) CODE_FIELD(PyObject *, qualname)
    /* clang-format on */

    /* The names of all its variables. This one is a new reference. */
    static inline PyObject *code_variables(PyObject *code) {
    return Py_NewRef(((PyCodeObject *)code)->co_localsplusnames);
}

/* The qualified name that its `def` gave it, which a decorator may have changed since. */
static inline PyObject *function_first_qualname(PyObject *function) {
    return code_qualname(PyFunction_GET_CODE(function));
}
#else
                static inline int code_nfreevars(PyObject *code) {
    return (int)PyCode_GetNumFree((PyCodeObject *)code);
}

static inline PyObject *code_exceptiontable(PyObject *code) { return NULL; }

/* What a new function with this code gets. */
static inline PyObject *code_qualname(PyObject *code) { return code_name(code); }

static inline PyObject *code_variables(PyObject *obj) {
    PyCodeObject *code = (PyCodeObject *)obj;
    return PyTuple_Pack(3, code->co_varnames, code->co_cellvars, code->co_freevars);
}

static inline PyObject *function_first_qualname(PyObject *function) {
    PyObject *name = code_name(PyFunction_GET_CODE(function)), *now = function_qualname(function);
    return PyUnicode_Compare(name, function_name(function)) == 0 ? now : name;
}
#endif

/* The __doc__ of a new function with this code. */
static inline PyObject *code_docstring(PyObject *code) {
#if SINCE_3_14
    if (!(code_flags(code) & CO_HAS_DOCSTRING)) {
        return Py_None;
    }
#endif
    PyObject *constants = code_consts(code);
    bool has_text = PyTuple_GET_SIZE(constants) && PyUnicode_Check(PyTuple_GET_ITEM(constants, 0));
    return has_text ? PyTuple_GET_ITEM(constants, 0) : Py_None;
}

/* Whether a tool may have attached something to it, or hold it weakly. */
static inline bool code_may_be_watched(PyObject *code) {
#if PRIVATE_LAYOUTS
    return ((PyCodeObject *)code)->co_extra || ((PyCodeObject *)code)->co_weakreflist;
#else
    return true;
#endif
}

/* PEP 523's calls, which got their present names in 3.12. */
#if SINCE_3_12
#define code_extra_reserve PyUnstable_Eval_RequestCodeExtraIndex
#define code_extra_get PyUnstable_Code_GetExtra
#define code_extra_set PyUnstable_Code_SetExtra
#else
#define code_extra_reserve _PyEval_RequestCodeExtraIndex
#define code_extra_get _PyCode_GetExtra
#define code_extra_set _PyCode_SetExtra
#endif

static inline bool function_has_lazy_annotations(PyObject *function) {
#if SINCE_3_14
    PyObject *annotate = ((PyFunctionObject *)function)->func_annotate;
    return annotate && annotate != Py_None;
#else
    return false;
#endif
}

static inline PyObject *function_type_parameters(PyObject *function) {
#if SINCE_3_12
    return ((PyFunctionObject *)function)->func_typeparams;
#else
    return NULL;
#endif
}

/* Of a function that is written in C. */
static inline const PyMethodDef *builtin_definition(PyObject *function) {
    assert(PyCFunction_Check(function));
    return ((PyCFunctionObject *)function)->m_ml;
}

/* What it is bound to. Unlike PyCFunction_GET_SELF, this gives the class of a static method. */
static inline PyObject *builtin_owner(PyObject *function) {
    assert(PyCFunction_Check(function));
    return ((PyCFunctionObject *)function)->m_self;
}

#endif
