/* NumPy's numbers and durations, whose constructors spend most of their time on their arguments. */
#include "read/reader.h"

#include <datetime.h>
#include <float.h>

static const struct {
    const char *name;
    int64_t lowest, highest;
    size_t size;
} NUMBERS[] = {
    [NUMBER_FLOAT64] = {"numpy.float64"},
    [NUMBER_FLOAT32] = {"numpy.float32"},
    [NUMBER_DURATION] = {"datetime.timedelta"},
    {"numpy.int64", INT64_MIN, INT64_MAX, sizeof(int64_t)},
    {"numpy.int32", INT32_MIN, INT32_MAX, sizeof(int32_t)},
    {"numpy.uint8", 0, UINT8_MAX, sizeof(uint8_t)},
};

uint8_t number_kind(PyTypeObject *type) {
    bool is_native = PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE);
    for (size_t kind = NO_NUMBER + 1; is_native && kind < Py_ARRAY_LENGTH(NUMBERS); kind++) {
        if (!strcmp(type->tp_name, NUMBERS[kind].name)) {
            return (uint8_t)kind;
        }
    }
    return NO_NUMBER;
}

/* A NumPy scalar keeps its number right behind the object's header. */
static int make_scalar(PyTypeObject *type, const void *value, size_t size, PyObject **made) {
    if ((*made = type->tp_alloc(type, 0))) {
        memcpy(*made + 1, value, size);
    }
    return *made ? 1 : -1;
}

static int make_duration(PyTypeObject *type, PyObject *arguments, PyObject **made) {
    enum { MOST_DAYS = 999999999, DAY = 24 * 60 * 60, SECOND = 1000 * 1000 };
    int32_t parts[3];
    for (Py_ssize_t i = 0; i < 3; i++) {
        if (PyTuple_GET_SIZE(arguments) != 3 ||
            !PyLong_CheckExact(PyTuple_GET_ITEM(arguments, i)) ||
            !small_int_value(PyTuple_GET_ITEM(arguments, i), &parts[i])) {
            return 0;
        }
    }
    /* From 3.13 the duration of zero is one object. */
    if (abs(parts[0]) > MOST_DAYS || (uint32_t)parts[1] >= DAY || (uint32_t)parts[2] >= SECOND ||
        !(parts[0] | parts[1] | parts[2])) {
        return 0;
    }
    PyDateTime_Delta *duration = (PyDateTime_Delta *)(*made = type->tp_alloc(type, 0));
    if (!duration) {
        return -1;
    }
    duration->hashcode = -1;
    duration->days = parts[0];
    duration->seconds = parts[1];
    duration->microseconds = parts[2];
    return 1;
}

int make_number(PyTypeObject *type, uint8_t kind, PyObject *arguments, PyObject **made) {
    if (kind == NUMBER_DURATION) {
        return make_duration(type, arguments, made);
    }
    PyObject *given = PyTuple_GET_SIZE(arguments) == 1 ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
    if (kind < NUMBER_DURATION) {
        double wide = PyFloat_CheckExact(given) ? PyFloat_AS_DOUBLE(given) : NAN;
        float narrow = fabs(wide) <= FLT_MAX ? (float)wide : 0;
        return isnan(wide)              ? 0
               : kind == NUMBER_FLOAT64 ? make_scalar(type, &wide, sizeof wide, made)
               : narrow == wide         ? make_scalar(type, &narrow, sizeof narrow, made)
                                        : 0;
    }
    int overflow = !PyLong_CheckExact(given);
    int64_t value = overflow ? 0 : PyLong_AsLongLongAndOverflow(given, &overflow);
    if (overflow || value < NUMBERS[kind].lowest || value > NUMBERS[kind].highest) {
        return 0;
    }
    size_t size = NUMBERS[kind].size;
    return make_scalar(type, (char *)&value + (PY_BIG_ENDIAN ? sizeof value - size : 0), size,
                       made);
}
