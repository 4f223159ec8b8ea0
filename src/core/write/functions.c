/* Functions by value: the code, the cells, and only those globals that the code names. */
#include "code/names.h"
#include "write/code.h"
#include "write/globals.h"
#include "write/places.h"

/* Held for as long as the program is put together, since hooks may change the function. */
typedef struct {
    PyObject *function;
    PyObject *code;
    PyObject *cells; /* NULL for none */
    PyObject *described;
    PyObject *token;
    Whereabouts found;
} Subject;

/* `label` names the value in a warning. */
static void add_travelling(Program *program, const Subject *subject, PyObject *label,
                           PyObject *value) {
    Py_INCREF(value);
    add_new(program, STEP_VALUE,
            program->failed
                ? NULL
                : travelling_value(program->w, subject->function, &subject->found, label, value));
    Py_DECREF(value);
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
        PyObject *value = Py_XNewRef(cell_content(PyTuple_GET_ITEM(subject->cells, i)));
        if (value) {
            add_size(program, i);
            add_travelling(program, subject, program->w->state->text.cell_contents, value);
            add_submodules(program, value, subject->described);
            Py_DECREF(value);
        }
    }
}

/* Steals `answer`. */
static bool is_true(Program *program, PyObject *answer) {
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    program->failed |= truth < 0;
    return truth > 0;
}

static bool is_number_or_none(PyObject *value) {
    return is_atom(value) && !PyUnicode_CheckExact(value) && !PyBytes_CheckExact(value);
}

/* Whether a checkpoint leaves the global out, unless the object turns out to hold it. */
static bool is_withheld(Program *program, const Subject *subject, PyObject *name, PyObject *value) {
    Writer *w = program->w;
    if (w->hooks.policy.purpose != FOR_CHECKPOINT || is_code(value) || is_number_or_none(value) ||
        memo_find(&w->memo, value) >= 0) {
        return false;
    }
    PyObject *function = subject->function, *globals = PyFunction_GET_GLOBALS(function);
    if (origin_of_namespace(w, globals) == Py_None &&
        !is_script_name(w->state, dict_item(globals, w->state->text.__name__))) {
        return false;
    }
    PyObject *entry = PyTuple_Pack(4, function, subject->found.origin, name, value);
    bool is_left_out = !is_true(
        program,
        entry ? tell_findings(w, w->state->of_findings.stores_global, function, entry) : NULL);
    if (is_left_out && !program->failed) {
        program->failed =
            !on_first_use(&w->withheld, &PyList_Type) || PyList_Append(w->withheld, entry) < 0;
    }
    Py_XDECREF(entry);
    return is_left_out;
}

/* As after `from sys import argv`. Held by an object, these are lists and dicts like any other. */
static bool add_if_of_sys(Program *program, PyObject *value) {
    static const char *const names[] = {"argv", "modules", "path"};
    bool may_be = PyList_CheckExact(value) || PyDict_CheckExact(value);
    for (size_t i = 0; may_be && i < Py_ARRAY_LENGTH(names); i++) {
        if (PySys_GetObject(names[i]) == value) {
            open_call(program, NAME_GETATTR);
            add_new(program, STEP_VALUE, PyImport_ImportModule("sys"));
            add_new(program, STEP_TEXT, PyUnicode_FromString(names[i]));
            close_call(program);
            return true;
        }
    }
    return false;
}

static void add_global(Program *program, const Subject *subject, PyObject *name, PyObject *value) {
    Py_ssize_t before = program->w->step_count;
    add_text(program, name);
    if (add_if_of_sys(program, value)) {
        return;
    }
    if (is_withheld(program, subject, name, value)) {
        drop_steps(program->w, before);
        add_text(program, program->w->state->text.withheld);
        add_text(program, name);
        return;
    }
    add_travelling(program, subject, name, value);
    add_submodules(program, value, subject->described);
}

static void add_globals(Program *program, const Subject *subject) {
    State *state = program->w->state;
    PyObject *globals = PyFunction_GET_GLOBALS(subject->function),
             *keeps = program->w->hooks.policy.receiver_keeps;
    PyObject *names = PyTuple_GET_ITEM(subject->described, SENT_GLOBALS);
    for (Py_ssize_t i = 0; !program->failed && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (name == state->text.__builtins__ || name == state->text.__name__) {
            continue;
        }
        PyObject *value = global_named(globals, name);
        if (!value && PyErr_Occurred()) {
            program->failed = true;
        } else if (keeps &&
                   is_true(program, PyObject_CallFunctionObjArgs(keeps, globals, name, NULL))) {
            add_text(program, state->text.from_script);
            add_text(program, name);
        } else if (value && !program->failed) {
            add_global(program, subject, name, value);
        }
        Py_XDECREF(value);
    }
}

static void add_owner(Program *program, PyObject *origin, PyObject *token) {
    if (origin == Py_None) {
        add_step(program, STEP_UNHOOKED, token);
    } else {
        add_scope(program, origin);
    }
}

/* The walk is over, so the memo shows which of the withheld globals the object holds itself. */
int write_withheld(Writer *w) {
    Program program = program_begin(w);
    program.failed = enter_python(w) < 0;
    for (Py_ssize_t i = 0; !program.failed && i < PyList_GET_SIZE(w->withheld); i++) {
        PyObject *entry = PyList_GET_ITEM(w->withheld, i), *function = PyTuple_GET_ITEM(entry, 0);
        if (memo_find(&w->memo, PyTuple_GET_ITEM(entry, 3)) < 0) {
            (void)is_true(&program,
                          tell_findings(w, w->state->of_findings.withhold, function, entry));
            continue;
        }
        PyObject *token = namespace_token(w, PyFunction_GET_GLOBALS(function));
        if (!token) {
            program.failed = true;
            break;
        }
        open_call(&program, NAME_FILL_FUNCTION);
        add_step(&program, STEP_UNHOOKED, function);
        add_owner(&program, PyTuple_GET_ITEM(entry, 1), token);
        add_text(&program, PyTuple_GET_ITEM(entry, 2));
        add_value(&program, PyTuple_GET_ITEM(entry, 3));
        close_statement(&program);
        Py_DECREF(token);
    }
    return program_run(&program, w->root);
}

static void add_if_set(Program *program, const Subject *subject, PyObject *label, PyObject *value) {
    /* Looking at __dict__ or __annotations__ makes an empty one, which must not show. */
    if (value && value != Py_None && !(PyDict_CheckExact(value) && !PyDict_GET_SIZE(value))) {
        add_value(program, label);
        add_travelling(program, subject, label, value);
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

static void add_annotations(Program *program, const Subject *subject) {
    PyObject *function = subject->function;
    State *state = program->w->state;
    bool is_lazy = function_has_lazy_annotations(function);
    if (program->failed || !(is_lazy || function_annotations(function))) {
        return;
    }
    PyObject *annotations = is_lazy ? ASK_SEND(state, annotations_of, function)
                                    : PyObject_GetAttr(function, state->text.__annotations__);
    program->failed |= !annotations;
    add_if_set(program, subject, state->text.set_annotations, annotations);
    Py_XDECREF(annotations);
}

static void add_attributes(Program *program, const Subject *subject) {
    State *state = program->w->state;
    PyObject *function = subject->function;
    PyObject *code = subject->code;
    add_if_changed(program, state->text.set_name, function_name(function), code_name(code));
    add_if_changed(program, state->text.set_qualname, function_qualname(function),
                   code_qualname(code));
    /* Compilers differ on a docstring: from 3.13 they strip its indentation. */
    bool may_differ =
        program->w->options.portable && function_doc(function) && function_doc(function) != Py_None;
    add_if_changed(program, state->text.set_doc, function_doc(function),
                   may_differ ? NULL : code_docstring(code));
    add_if_changed(program, state->text.set_module, PyFunction_GET_MODULE(function),
                   dict_item(PyFunction_GET_GLOBALS(function), state->text.__name__));
    add_if_set(program, subject, state->text.set_defaults, PyFunction_GET_DEFAULTS(function));
    add_if_set(program, subject, state->text.set_kwdefaults, PyFunction_GET_KW_DEFAULTS(function));
    add_if_set(program, subject, state->text.set_dict, function_dict(function));
    PyObject *parameters = function_type_parameters(function);
    if (parameters && parameters != state->empty_tuple) {
        add_if_set(program, subject, state->text.set_type_params, parameters);
    }
    add_annotations(program, subject);
}

static void add_filling(Program *program, const Subject *subject) {
    Writer *w = program->w;
    Py_ssize_t before_call = w->step_count;
    open_call(program, NAME_FILL_FUNCTION);
    add_self(program);
    add_owner(program, subject->found.origin, subject->token);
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
    PyObject *function = subject->function;
    Program program = program_begin(w);
    add_late_imports(&program, function, subject->described);
    open_call(&program, NAME_FUNCTION);
    add_namespace(&program, subject->token);
    add_empty_cells(&program, subject->cells);
    add_place(&program, function, &subject->found);
    add_code_parts(&program, function, subject->code, subject->described);
    close_call(&program);
    add_created(&program, true);
    add_enclosure(&program, &subject->found);
    add_filling(&program, subject);
    return program_run(&program, function);
}

int write_function(Writer *w, PyObject *function) {
    assert(may_run_python(w));
    int status = write_by_name(w, function, NULL);
    if (status != DECLINED) {
        return status;
    }
    if (w->options.portable && PyFunction_GET_CLOSURE(function) && function_dict(function)) {
        status = write_with_policy(w, function, w->state->of_send.reduce_wrapper);
        if (status != DECLINED) {
            return status;
        }
    }
    Subject subject = {.function = function,
                       .code = Py_NewRef(PyFunction_GET_CODE(function)),
                       .cells = Py_XNewRef(PyFunction_GET_CLOSURE(function))};
    subject.described = describe_code(w->state, subject.code);
    subject.token = subject.described ? namespace_token(w, PyFunction_GET_GLOBALS(function)) : NULL;
    bool ready = subject.token && locate_function(w, function, &subject.found) == 0;
    status = ready ? write_by_value(w, &subject) : -1;
    forget_whereabouts(&subject.found);
    Py_XDECREF(subject.token);
    Py_XDECREF(subject.described);
    Py_XDECREF(subject.cells);
    Py_DECREF(subject.code);
    return status;
}
