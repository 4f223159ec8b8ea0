/* Functions by value: the code, the cells, and only those globals that the code names. */
#include "restore/script.h"
#include "write/code.h"
#include "write/globals.h"

/* Held for as long as the program is put together, since hooks may change the function. */
typedef struct {
    PyFunctionObject *function;
    PyCodeObject *code;
    PyObject *cells; /* NULL for none */
    PyObject *described;
    PyObject *token;
} Subject;

static void add_namespace(Program *program, const Subject *subject) {
    State *state = program->w->state;
    if (memo_find(&program->w->memo, subject->token) >= 0) {
        add_step(program, STEP_UNHOOKED, subject->token);
        return;
    }
    /* What relative imports, warnings and doctests read without the code naming it. */
    PyObject *const implicit[] = {state->text.__name__, state->text.__package__,
                                  state->text.__file__, state->text.__path__};
    add_empty_dict(program);
    add_step(program, STEP_REMEMBER, subject->token);
    for (size_t i = 0; i < sizeof implicit / sizeof *implicit; i++) {
        PyObject *value = PyDict_GetItem(subject->function->func_globals, implicit[i]);
        if (value) {
            add_text(program, implicit[i]);
            add_text(program, value);
            add_opcode(program, OP_SETITEM);
        }
    }
}

static bool cell_is_written(Writer *w, PyObject *cells, Py_ssize_t index) {
    PyObject *cell = PyTuple_GET_ITEM(cells, index);
    for (Py_ssize_t i = 0; i < index; i++) {
        if (PyTuple_GET_ITEM(cells, i) == cell) {
            return true;
        }
    }
    return memo_find(&w->memo, cell) >= 0;
}

static void add_empty_cells(Program *program, PyObject *cells) {
    if (!cells) {
        add_opcode(program, OP_NONE);
        return;
    }
    add_opcode(program, OP_MARK);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(cells); i++) {
        if (cell_is_written(program->w, cells, i)) {
            add_step(program, STEP_UNHOOKED, PyTuple_GET_ITEM(cells, i));
        } else {
            open_call(program, NAME_CELL);
            close_call(program);
            add_step(program, STEP_REMEMBER, PyTuple_GET_ITEM(cells, i));
        }
    }
    add_opcode(program, OP_TUPLE);
}

/* Each function fills a shared cell again: the receiver may have adopted the others. */
static void add_cell_contents(Program *program, const Subject *subject) {
    for (Py_ssize_t i = 0; subject->cells && i < PyTuple_GET_SIZE(subject->cells); i++) {
        PyObject *value = PyCell_GET(PyTuple_GET_ITEM(subject->cells, i));
        if (value) {
            add_size(program, i);
            add_value(program, value);
            add_submodules(program, value, subject->described);
        }
    }
}

static bool receiver_supplies(Program *program, PyObject *name) {
    Writer *w = program->w;
    PyObject *answer =
        PyObject_CallFunctionObjArgs(w->hooks.receiver_has, w->state->text.__main__, name, NULL);
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    program->failed |= truth < 0;
    return truth > 0;
}

static void add_globals(Program *program, const Subject *subject) {
    State *state = program->w->state;
    PyObject *globals = subject->function->func_globals;
    PyObject *names = PyTuple_GET_ITEM(subject->described, SENT_GLOBALS);
    bool receiver_has_script = program->w->hooks.receiver_has && globals == script_globals(state);
    for (Py_ssize_t i = 0; !program->failed && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (name == state->text.__builtins__ || name == state->text.__name__) {
            continue;
        }
        PyObject *value = Py_XNewRef(PyDict_GetItem(globals, name));
        if (receiver_has_script && (!value || receiver_supplies(program, name))) {
            add_text(program, state->text.from_script);
            add_text(program, name);
        } else if (value) {
            add_text(program, name);
            add_value(program, value);
            add_submodules(program, value, subject->described);
        }
        Py_XDECREF(value);
    }
}

static void add_if_set(Program *program, PyObject *label, PyObject *value) {
    /* Looking at __dict__ or __annotations__ makes an empty one, which must not show. */
    if (value && value != Py_None && !(PyDict_CheckExact(value) && !PyDict_GET_SIZE(value))) {
        add_value(program, label);
        add_value(program, value);
    }
}

static void add_if_changed(Program *program, PyObject *label, PyObject *value, PyObject *initial) {
    value = value ? value : Py_None;
    initial = initial ? initial : Py_None;
    if (value != initial && !(PyUnicode_CheckExact(value) && PyUnicode_CheckExact(initial) &&
                              PyUnicode_Compare(value, initial) == 0)) {
        add_value(program, label);
        add_text(program, value);
    }
}

static void add_annotations(Program *program, PyFunctionObject *function) {
    State *state = program->w->state;
    PyObject *obj = (PyObject *)function;
    bool is_lazy = function_has_lazy_annotations(function);
    if (program->failed || !(is_lazy || function->func_annotations)) {
        return;
    }
    PyObject *annotations = is_lazy ? PyObject_CallOneArg(state->hook.annotations_of, obj)
                                    : PyObject_GetAttr(obj, state->text.__annotations__);
    program->failed |= !annotations;
    add_if_set(program, state->text.set_annotations, annotations);
    Py_XDECREF(annotations);
}

static void add_attributes(Program *program, const Subject *subject) {
    State *state = program->w->state;
    PyFunctionObject *function = subject->function;
    PyCodeObject *code = subject->code;
    add_if_changed(program, state->text.set_name, function->func_name, code->co_name);
    add_if_changed(program, state->text.set_qualname, function->func_qualname, code->co_qualname);
    /* Compilers differ on a docstring: from 3.13 they strip its indentation. */
    bool may_differ =
        program->w->options.portable && function->func_doc && function->func_doc != Py_None;
    add_if_changed(program, state->text.set_doc, function->func_doc,
                   may_differ ? NULL : code_docstring(code));
    add_if_changed(program, state->text.set_module, function->func_module,
                   PyDict_GetItem(function->func_globals, state->text.__name__));
    add_if_set(program, state->text.set_defaults, function->func_defaults);
    add_if_set(program, state->text.set_kwdefaults, function->func_kwdefaults);
    add_if_set(program, state->text.set_dict, function->func_dict);
    PyObject *parameters = function_type_parameters(function);
    if (parameters && parameters != state->empty_tuple) {
        add_if_set(program, state->text.set_type_params, parameters);
    }
    add_annotations(program, function);
}

static void add_filling(Program *program, const Subject *subject) {
    Writer *w = program->w;
    Py_ssize_t before_call = w->step_count;
    open_call(program, NAME_FILL_FUNCTION);
    add_self(program);
    add_step(program, STEP_UNHOOKED, subject->token);
    Py_ssize_t before_labels = w->step_count;
    add_cell_contents(program, subject);
    add_globals(program, subject);
    add_attributes(program, subject);
    if (w->step_count == before_labels) {
        drop_steps(w, before_call);
    } else {
        close_statement(program);
    }
}

static int write_by_value(Writer *w, const Subject *subject) {
    PyFunctionObject *function = subject->function;
    PyObject *qualname = Py_NewRef(function->func_qualname);
    Program program = program_begin(w);
    open_call(&program, NAME_FUNCTION);
    add_namespace(&program, subject);
    add_empty_cells(&program, subject->cells);
    add_origin(&program, (PyObject *)function, function->func_module, qualname);
    Py_DECREF(qualname);
    add_code_parts(&program, (PyObject *)function, (PyObject *)subject->code, subject->described);
    close_call(&program);
    add_created(&program, true);
    add_filling(&program, subject);
    return program_run(&program, (PyObject *)function);
}

int write_function(Writer *w, PyObject *obj) {
    int status = write_by_name(w, obj, NULL);
    if (status != DECLINED) {
        return status;
    }
    PyFunctionObject *function = (PyFunctionObject *)obj;
    if (w->options.portable && function->func_closure && function->func_dict) {
        status = write_with_reducer(w, obj, Py_NewRef(w->state->hook.reduce_wrapper), true);
        if (status != DECLINED) {
            return status;
        }
    }
    Subject subject = {.function = function,
                       .code = (PyCodeObject *)Py_NewRef(function->func_code),
                       .cells = Py_XNewRef(function->func_closure)};
    subject.described = describe_code(w->state, (PyObject *)subject.code);
    subject.token = subject.described ? namespace_token(w, function->func_globals) : NULL;
    status = subject.token ? write_by_value(w, &subject) : -1;
    Py_XDECREF(subject.token);
    Py_XDECREF(subject.described);
    Py_XDECREF(subject.cells);
    Py_DECREF(subject.code);
    return status;
}
