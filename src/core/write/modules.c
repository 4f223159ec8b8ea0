/* Modules, the submodules that code uses, and the namespaces that stand in for globals. */
#include "code/names.h"
#include "write/code.h"
#include "write/globals.h"
#include "write/places.h"

PyObject *namespace_token(Writer *w, PyObject *globals) {
    if (!w->namespaces && !(w->namespaces = PyDict_New())) {
        return NULL;
    }
    PyObject *address = PyLong_FromVoidPtr(globals);
    if (!address) {
        return NULL;
    }
    PyObject *token = Py_XNewRef(dict_item(w->namespaces, address));
    if (!token) {
        token = Py_BuildValue("[O]", globals); /* keeps the address from being used again */
        if (token && PyDict_SetItem(w->namespaces, address, token) < 0) {
            Py_CLEAR(token);
        }
    }
    Py_DECREF(address);
    return token;
}

void add_namespace(Program *program, PyObject *token) {
    State *state = program->w->state;
    if (memo_find(&program->w->memo, token) >= 0) {
        add_step(program, STEP_UNHOOKED, token);
        return;
    }
    /* What relative imports, warnings and doctests read without the code naming it. */
    PyObject *const implicit[] = {state->text.__name__, state->text.__package__,
                                  state->text.__file__, state->text.__path__};
    add_empty_dict(program);
    add_step(program, STEP_REMEMBER, token);
    for (size_t i = 0; i < sizeof implicit / sizeof *implicit; i++) {
        PyObject *value = dict_item(PyList_GET_ITEM(token, 0), implicit[i]);
        if (value) {
            add_text(program, implicit[i]);
            add_text(program, value);
            add_opcode(program, OP_SETITEM);
        }
    }
}

static PyObject *name_of_module(State *state, PyObject *module) {
    PyObject *name = dict_item(PyModule_GetDict(module), state->text.__name__);
    return name && PyUnicode_CheckExact(name) ? name : NULL;
}

/* The module `package.name`, borrowed, if the package holds it under that name; or NULL. */
static PyObject *submodule_of(State *state, PyObject *package, PyObject *name) {
    PyObject *child = dict_item(PyModule_GetDict(package), name);
    if (!child || !PyModule_Check(child)) {
        return NULL;
    }
    PyObject *outer = name_of_module(state, package), *inner = name_of_module(state, child);
    Py_ssize_t dot = outer ? PyUnicode_GET_LENGTH(outer) : 0;
    bool is_inside = outer && inner && PyUnicode_GET_LENGTH(inner) > dot &&
                     PyUnicode_READ_CHAR(inner, dot) == '.' &&
                     PyUnicode_Tailmatch(inner, outer, 0, dot, -1) == 1;
    return is_inside ? child : NULL;
}

/* The recursion ends, since each level has a longer name. */
void add_submodules(Program *program, PyObject *value, PyObject *described) {
    State *state = program->w->state;
    if (!PyModule_Check(value) || !dict_item(PyModule_GetDict(value), state->text.__path__)) {
        return;
    }
    for (int kind = SENT_ATTRIBUTES; kind <= SENT_STRINGS; kind++) {
        PyObject *names = PyTuple_GET_ITEM(described, kind);
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
            PyObject *child = submodule_of(state, value, PyTuple_GET_ITEM(names, i));
            if (!child) {
                continue;
            }
            if (kind == SENT_ATTRIBUTES) {
                add_text(program, state->text.empty);
                add_value(program, child);
            } else {
                add_text(program, state->text.guess);
                add_text(program, name_of_module(state, child));
            }
            add_submodules(program, child, described);
        }
    }
}

/* The name under which sys.modules holds `module`, or NULL without an error. */
static PyObject *listed_name(State *state, PyObject *module) {
    PyObject *modules = PyImport_GetModuleDict(), *name = name_of_module(state, module), *value;
    if (name && dict_item(modules, name) == module) {
        return Py_NewRef(name);
    }
    for (Py_ssize_t position = 0; dict_next(modules, &position, &name, &value);) {
        if (value == module && PyUnicode_CheckExact(name)) {
            return Py_NewRef(name);
        }
    }
    return NULL;
}

static PyObject *contents_of(Writer *w, PyObject *module, PyObject *origin) {
    PyObject *const left_out[] = {w->state->text.__builtins__, w->state->text.__farpickle__};
    PyObject *contents = PyDict_Copy(PyModule_GetDict(module));
    for (size_t i = 0; contents && i < sizeof left_out / sizeof *left_out; i++) {
        if (dict_item(contents, left_out[i]) && PyDict_DelItem(contents, left_out[i]) < 0) {
            Py_CLEAR(contents);
        }
    }
    if (contents && origin != Py_None) {
        Py_SETREF(contents,
                  tell_findings(w, w->state->of_findings.module_contents, module, contents));
    }
    return contents;
}

static int write_module_by_value(Writer *w, PyObject *module) {
    State *state = w->state;
    PyObject *origin = origin_of_namespace(w, PyModule_GetDict(module));
    PyObject *token = origin ? namespace_token(w, PyModule_GetDict(module)) : NULL;
    if (!token) {
        return -1;
    }
    PyObject *name = name_of_module(state, module);
    Program program = program_begin(w);
    open_call(&program, NAME_MODULE);
    add_scope(&program, origin);
    add_text(&program, name ? name : state->text.empty);
    add_namespace(&program, token);
    close_call(&program);
    add_created(&program, true);
    open_call(&program, NAME_UPDATE);
    add_step(&program, STEP_UNHOOKED, token);
    add_new(&program, STEP_VALUE, program.failed ? NULL : contents_of(w, module, origin));
    close_statement(&program);
    Py_DECREF(token);
    if (!PyModule_CheckExact(module)) {
        open_call(&program, NAME_SETATTR);
        add_self(&program);
        add_text(&program, state->text.__class__);
        add_value(&program, (PyObject *)Py_TYPE(module));
        close_statement(&program);
    }
    return program_run(&program, module);
}

int write_module(Writer *w, PyObject *module) {
    assert(may_run_python(w));
    State *state = w->state;
    if (!w->options.by_value) {
        PyErr_SetString(PyExc_TypeError, "cannot pickle 'module' object");
        return write_failed(w, module);
    }
    bool is_script = PyModule_GetDict(module) == script_globals(state);
    Purpose purpose = w->hooks.policy.purpose;
    if (is_script && ((purpose == FOR_FILE && module == w->root) ||
                      (purpose == FOR_CHECKPOINT && !is_inside_definition(w)))) {
        PyErr_SetString(PyExc_TypeError,
                        "__main__ would be stored as its name alone, without any of the script's "
                        "variables: store a dict of those that you need");
        return write_failed(w, module);
    }
    int by_name = is_script ? 1 : module_goes_by_name(state, module);
    if (by_name < 0) {
        return -1;
    }
    PyObject *name = is_script ? Py_NewRef(state->text.__main__)
                     : by_name ? listed_name(state, module)
                               : NULL;
    if (!name) {
        return write_module_by_value(w, module);
    }
    int status = needs_introduction(w, name) ? introduce(w, module, &name, Py_None) : DECLINED;
    if (status != DECLINED) {
        Py_DECREF(name);
        return status;
    }
    Program program = program_begin(w);
    open_call(&program, NAME_IMPORT_MODULE);
    add_new(&program, STEP_TEXT, name);
    return run_call(&program, module);
}
