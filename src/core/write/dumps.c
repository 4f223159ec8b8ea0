/* dumps() and dump(), and the options that they share with Pickler. */
#include "base/arguments.h"
#include "write/api.h"

static PyObject *unless_none(PyObject *value) { return value == Py_None ? NULL : value; }

int parse_write_options(PyObject *const *values, WriteOptions *options) {
    PyObject *omit = unless_none(values[OPTION_OMIT]),
             *given = unless_none(values[OPTION_PROTOCOL]);
    long protocol = given ? PyLong_AsLong(given) : HIGHEST_WRITTEN_PROTOCOL;
    if (protocol == -1 && PyErr_Occurred()) {
        return -1;
    }
    if (protocol > HIGHEST_WRITTEN_PROTOCOL) {
        PyErr_Format(PyExc_ValueError, "pickle protocol must be <= %d", HIGHEST_WRITTEN_PROTOCOL);
        return -1;
    }
    *options = (WriteOptions){
        .protocol = protocol < 0 ? HIGHEST_WRITTEN_PROTOCOL : (int)protocol,
        .fix_imports = true,
        .by_value = true,
        .rebuild = true,
        .buffer_callback = unless_none(values[OPTION_BUFFER_CALLBACK]),
        .omit = omit && PyTuple_CheckExact(omit) && !PyTuple_GET_SIZE(omit) ? NULL : omit,
    };
    if (options->buffer_callback && options->protocol < 5) {
        PyErr_SetString(PyExc_ValueError, "buffer_callback needs protocol >= 5");
        return -1;
    }
    bool failed = parse_flag(values[OPTION_FIX_IMPORTS], &options->fix_imports) < 0 ||
                  parse_flag(values[OPTION_BY_VALUE], &options->by_value) < 0 ||
                  parse_flag(values[OPTION_REBUILD], &options->rebuild) < 0 ||
                  parse_flag(values[OPTION_PORTABLE], &options->portable) < 0 ||
                  parse_flag(values[OPTION_STANDALONE], &options->standalone) < 0 ||
                  parse_flag(values[OPTION_LOCAL_MODULES], &options->local_modules) < 0;
    return failed ? -1 : 0;
}

PyObject *write_method_of(State *state, PyObject *file) {
    PyObject *write;
    if (optional_attribute(file, state->text.write, &write) == 0) {
        PyErr_SetString(PyExc_TypeError, "file must have a 'write' attribute");
    }
    return write;
}

PyObject *farpickle_dumps(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    State *state = state_of_module(module);
    WriteOptions options = {.protocol = HIGHEST_WRITTEN_PROTOCOL,
                            .fix_imports = true,
                            .by_value = true,
                            .rebuild = true};
    if (count == 1 && !keywords) {
        return dump_once(state, args[0], NULL, &options, &(WriteHooks){0});
    }
    PyObject *names[] = {state->text.obj, state->text.protocol, state->text.buffer_callback,
                         state->text.fix_imports, KEYWORD_ONLY_NAMES(state)};
    PyObject *values[1 + OPTION_COUNT] = {0};
    Parameters parameters = {"dumps", names, 1 + OPTION_COUNT, 1, 3};
    if (parse_arguments(&parameters, args, count, keywords, values) < 0 ||
        parse_write_options(values + 1, &options) < 0) {
        return NULL;
    }
    return dump_once(state, values[0], NULL, &options, &(WriteHooks){0});
}

PyObject *farpickle_dump(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    State *state = state_of_module(module);
    PyObject *names[] = {state->text.obj,         state->text.file,
                         state->text.protocol,    state->text.buffer_callback,
                         state->text.fix_imports, KEYWORD_ONLY_NAMES(state)};
    PyObject *values[2 + OPTION_COUNT] = {0};
    Parameters parameters = {"dump", names, 2 + OPTION_COUNT, 2, 4};
    WriteOptions options;
    if (parse_arguments(&parameters, args, count, keywords, values) < 0 ||
        parse_write_options(values + 2, &options) < 0) {
        return NULL;
    }
    PyObject *write = write_method_of(state, values[1]);
    PyObject *result = write ? dump_once(state, values[0], write, &options,
                                         &(WriteHooks){.policy.purpose = FOR_FILE})
                             : NULL;
    Py_XDECREF(write);
    return result;
}
