#include "arrays/numpy_abi.h"

enum { API_VERSION = 0, API_ARRAY = 2, API_DTYPE = 3, API_DTYPE_OF = 45, API_NEW_ARRAY = 94 };
enum { LAST_NUMBER_TYPE = 16, HALF_TYPE = 23, HOLDS_OBJECTS = 0x01 | 0x02 | 0x04 };

typedef struct {
    PyObject ob_base;
    PyTypeObject *scalar_type;
    char kind, code, byte_order, flags_in_version_1;
    int type_number;
    union {
        int item_size_in_version_1;
        struct {
            uint64_t flags;
            Py_ssize_t item_size;
        };
    };
} Dtype;

static unsigned int major_version(void **api) {
    return ((unsigned int (*)(void))api[API_VERSION])() >> 24;
}

bool numpy_attach(State *state) {
    static const char *const homes[] = {"numpy._core._multiarray_umath",
                                        "numpy.core._multiarray_umath"};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(homes) && !numpy_is_attached(state); i++) {
        PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), homes[i]);
        if (!module || !PyModule_Check(module)) {
            continue;
        }
        PyObject *capsule = PyDict_GetItemString(PyModule_GetDict(module), "_ARRAY_API");
        if (capsule && PyCapsule_IsValid(capsule, NULL)) {
            void **api = (void **)PyCapsule_GetPointer(capsule, NULL);
            (void)(major_version(api) <= 2 &&
                   set_once(state, (void **)&state->numpy_api, (void *)api));
        }
    }
    return numpy_is_attached(state);
}

PyTypeObject *numpy_array_type(State *state) { return state->numpy_api[API_ARRAY]; }

PyTypeObject *numpy_dtype_type(State *state) { return state->numpy_api[API_DTYPE]; }

Py_ssize_t dtype_item_size(State *state, PyObject *dtype) {
    Dtype *self = (Dtype *)dtype;
    return major_version(state->numpy_api) == 1 ? self->item_size_in_version_1 : self->item_size;
}

bool dtype_is_plain(State *state, PyObject *dtype) {
    Dtype *self = (Dtype *)dtype;
    if (self->type_number < 0 || self->type_number > HALF_TYPE) {
        return false;
    }
    uint64_t flags =
        major_version(state->numpy_api) == 1 ? (uint8_t)self->flags_in_version_1 : self->flags;
    return !(flags & HOLDS_OBJECTS) && dtype_item_size(state, dtype) > 0;
}

bool dtype_has_no_padding(State *state, PyObject *dtype) {
    char code = ((Dtype *)dtype)->code;
    return dtype_is_plain(state, dtype) && code != 'V' && code != 'g' && code != 'G';
}

bool dtype_is_builtin_number(State *state, PyObject *dtype) {
    int number = ((Dtype *)dtype)->type_number;
    if (number < 0 || (number > LAST_NUMBER_TYPE && number != HALF_TYPE)) {
        return false;
    }
    PyObject *builtin = ((PyObject * (*)(int)) state->numpy_api[API_DTYPE_OF])(number);
    Py_XDECREF(builtin);
    return builtin == dtype;
}

PyObject *array_new(State *state, PyObject *dtype, int rank, const Py_ssize_t *shape) {
    typedef PyObject *(*NewArray)(PyTypeObject *, PyObject *, int, const Py_ssize_t *,
                                  const Py_ssize_t *, void *, int, PyObject *);
    NewArray make = (NewArray)state->numpy_api[API_NEW_ARRAY];
    return make(numpy_array_type(state), Py_NewRef(dtype), rank, shape, NULL, NULL, 0, NULL);
}
