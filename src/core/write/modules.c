/* Modules, the submodules that code uses, and the namespaces that stand in for globals. */
#include "restore/script.h"
#include "write/code.h"
#include "write/globals.h"

PyObject *namespace_token(Writer *w, PyObject *globals) {
    if (!w->namespaces && !(w->namespaces = PyDict_New())) {
        return NULL;
    }
    PyObject *address = PyLong_FromVoidPtr(globals);
    if (!address) {
        return NULL;
    }
    PyObject *token = Py_XNewRef(PyDict_GetItem(w->namespaces, address));
    if (!token) {
        token = PyTuple_Pack(1, globals); /* keeps the address from being used again */
        if (token && PyDict_SetItem(w->namespaces, address, token) < 0) {
            Py_CLEAR(token);
        }
    }
    Py_DECREF(address);
    return token;
}

void add_origin(Program *program, PyObject *obj, PyObject *module, PyObject *qualname) {
    PyObject *script =
        program->failed ? NULL : script_that_defines(program->w->state, obj, module, qualname);
    if (!script || script == Py_None) {
        add_new(program, STEP_VALUE, script);
        return;
    }
    add_opcode(program, OP_MARK);
    add_new(program, STEP_VALUE, script);
    add_text(program, qualname);
    add_opcode(program, OP_TUPLE);
}

static PyObject *name_of_module(State *state, PyObject *module) {
    PyObject *name = PyDict_GetItem(PyModule_GetDict(module), state->text.__name__);
    return name && PyUnicode_CheckExact(name) ? name : NULL;
}

/* The module `package.name`, borrowed, if the package holds it under that name; or NULL. */
static PyObject *submodule_of(State *state, PyObject *package, PyObject *name) {
    PyObject *child = PyDict_GetItem(PyModule_GetDict(package), name);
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
    if (!PyModule_Check(value) || !PyDict_GetItem(PyModule_GetDict(value), state->text.__path__)) {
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
    if (name && PyDict_GetItem(modules, name) == module) {
        return Py_NewRef(name);
    }
    for (Py_ssize_t position = 0; PyDict_Next(modules, &position, &name, &value);) {
        if (value == module && PyUnicode_CheckExact(name)) {
            return Py_NewRef(name);
        }
    }
    return NULL;
}

static void add_contents(Program *program, PyObject *globals) {
    Writer *w = program->w;
    PyObject *token = namespace_token(w, globals);
    PyObject *contents = token ? PyDict_Copy(globals) : NULL;
    if (contents && PyDict_GetItem(contents, w->state->text.__builtins__) &&
        PyDict_DelItem(contents, w->state->text.__builtins__) < 0) {
        Py_CLEAR(contents);
    }
    open_call(program, NAME_UPDATE);
    open_call(program, NAME_VARS);
    add_self(program);
    close_call(program);
    if (token && memo_find(&w->memo, token) < 0) {
        add_step(program, STEP_REMEMBER, token); /* its functions get the module as their globals */
    }
    add_new(program, STEP_VALUE, contents);
    close_statement(program);
    Py_XDECREF(token);
}

static int write_module_by_value(Writer *w, PyObject *module) {
    State *state = w->state;
    PyObject *name = name_of_module(state, module);
    Program program = program_begin(w);
    open_call(&program, NAME_MODULE);
    add_text(&program, name ? name : state->text.empty);
    close_call(&program);
    add_created(&program, true);
    add_contents(&program, PyModule_GetDict(module));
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
    State *state = w->state;
    if (!w->options.by_value) {
        PyErr_SetString(PyExc_TypeError, "cannot pickle 'module' object");
        return write_failed(w, module);
    }
    bool is_script = PyModule_GetDict(module) == script_globals(state);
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
    Program program = program_begin(w);
    open_call(&program, NAME_IMPORT_MODULE);
    add_new(&program, STEP_TEXT, name);
    return run_call(&program, module);
}
