/* Dates, decimals, UUIDs, paths, NumPy's numbers and two mappings, without their reducers. */
#include "write/leaves.h"
#include "write/plan.h"
#include "write/program.h"

#include <datetime.h>

enum { FOLD = 0x80, MOST_PATH_PARTS = 64, LONGEST_PATH_PART = 4096 };

static PyObject *slot_at(PyObject *obj, const Plan *plan, Py_ssize_t slot) {
    return slot_value(obj, plan->slots, 2 * slot);
}

static PyObject *time_zone(PyObject *obj, const Plan *plan) {
    return plan->kind == PLAN_DATETIME ? PyDateTime_DATE_GET_TZINFO(obj)
           : plan->kind == PLAN_TIME   ? PyDateTime_TIME_GET_TZINFO(obj)
                                       : Py_None;
}

static bool are_path_parts(PyObject *parts) {
    bool simple = parts && PyList_CheckExact(parts) && PyList_GET_SIZE(parts) <= MOST_PATH_PARTS;
    for (Py_ssize_t i = 0; simple && i < PyList_GET_SIZE(parts); i++) {
        PyObject *part = PyList_GET_ITEM(parts, i);
        simple = PyUnicode_CheckExact(part) && PyUnicode_GET_LENGTH(part) <= LONGEST_PATH_PART;
    }
    return simple;
}

/* A NumPy scalar keeps its number right behind the object's header. */
static double float_of_scalar(PyObject *obj) {
    return PyFloat_Check(obj) ? PyFloat_AS_DOUBLE(obj) : *(float *)(obj + 1);
}

bool value_is_simple(Writer *w, PyObject *obj, const Plan *plan) {
    PyObject *part;
    switch (plan->kind) {
    case PLAN_DATE:
    case PLAN_TIME:
    case PLAN_DATETIME:
        part = time_zone(obj, plan);
        return w->options.protocol >= 3 &&
               (part == Py_None || (!w->canon && memo_find(&w->memo, part) >= 0));
    case PLAN_UUID:
        part = slot_at(obj, plan, 0);
        return part && PyLong_CheckExact(part) &&
               slot_at(obj, plan, 1) == PyTuple_GET_ITEM(plan->slots, 2);
    case PLAN_ORDERED_DICT:
        return !FREE_THREADED && !w->canon && ordered_dict_is_in_order(obj);
    case PLAN_PATH:
        return !w->canon && are_path_parts(slot_at(obj, plan, 0));
    case PLAN_NUMPY_FLOAT: /* a cast may change the bits of a NaN */
        return PyFloat_Check(obj) || !isnan(float_of_scalar(obj));
    default:
        return true;
    }
}

static int finish_call(Writer *w, PyObject *obj, Opcode tuple) {
    put_opcode(&w->out, tuple);
    put_opcode(&w->out, OP_REDUCE);
    return memoize(w, obj);
}

static unsigned char *store_day(unsigned char *to, PyObject *date, int fold) {
    *to++ = (unsigned char)(PyDateTime_GET_YEAR(date) >> 8);
    *to++ = (unsigned char)PyDateTime_GET_YEAR(date);
    *to++ = (unsigned char)(PyDateTime_GET_MONTH(date) | fold);
    *to++ = (unsigned char)PyDateTime_GET_DAY(date);
    return to;
}

static unsigned char *store_clock(unsigned char *to, int hour, int minute, int second, int micro) {
    const int bytes[] = {hour, minute, second, micro >> 16, micro >> 8, micro};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(bytes); i++) {
        *to++ = (unsigned char)bytes[i];
    }
    return to;
}

/* Its class is called with the bytes that its own reducer would give. */
static int put_moment(Writer *w, PyObject *obj, const Plan *plan) {
    int fold = w->options.protocol > 3 ? FOLD : 0;
    unsigned char *start = (unsigned char *)w->out.cursor + 2, *end;
    if (plan->kind == PLAN_DATETIME) {
        end = store_clock(store_day(start, obj, PyDateTime_DATE_GET_FOLD(obj) ? fold : 0),
                          PyDateTime_DATE_GET_HOUR(obj), PyDateTime_DATE_GET_MINUTE(obj),
                          PyDateTime_DATE_GET_SECOND(obj), PyDateTime_DATE_GET_MICROSECOND(obj));
    } else if (plan->kind == PLAN_TIME) {
        int hour = PyDateTime_TIME_GET_HOUR(obj) | (PyDateTime_TIME_GET_FOLD(obj) ? fold : 0);
        end = store_clock(start, hour, PyDateTime_TIME_GET_MINUTE(obj),
                          PyDateTime_TIME_GET_SECOND(obj), PyDateTime_TIME_GET_MICROSECOND(obj));
    } else {
        end = store_day(start, obj, 0);
    }
    put_number(&w->out, OP_SHORT_BINBYTES, (uint64_t)(end - start), 1);
    w->out.cursor = (char *)end;
    PyObject *zone = time_zone(obj, plan);
    if (zone != Py_None) {
        w->out.cursor = store_get(w->out.cursor, memo_find(&w->memo, zone));
    }
    return finish_call(w, obj, zone == Py_None ? OP_TUPLE1 : OP_TUPLE2);
}

static int put_duration(Writer *w, PyObject *obj) {
    w->out.cursor = store_int32(w->out.cursor, PyDateTime_DELTA_GET_DAYS(obj));
    w->out.cursor = store_int32(w->out.cursor, PyDateTime_DELTA_GET_SECONDS(obj));
    w->out.cursor = store_int32(w->out.cursor, PyDateTime_DELTA_GET_MICROSECONDS(obj));
    return finish_call(w, obj, OP_TUPLE3);
}

static int put_decimal(Writer *w, PyObject *obj) {
    /* A thread's first use allocates its context, which must not start the collector. */
    bool suspended = suspend_collections();
    PyObject *digits = Py_TYPE(obj)->tp_str(obj);
    allow_collections(suspended);
    int status = !digits                                       ? -1
                 : PyUnicode_GET_LENGTH(digits) < FRAME_TARGET ? put_text(w, digits)
                                                               : put_text_in_place(w, digits);
    Py_XDECREF(digits);
    return status < 0 ? -1 : finish_call(w, obj, OP_TUPLE1);
}

static int put_uuid(Writer *w, PyObject *obj, const Plan *plan) {
    PyObject *key = w->state->text.int_;
    put_opcode(&w->out, OP_EMPTY_TUPLE);
    put_opcode(&w->out, OP_NEWOBJ);
    if (memoize(w, obj) < 0) {
        return -1;
    }
    put_opcode(&w->out, OP_EMPTY_DICT);
    put_opcode(&w->out, OP_MARK);
    if (write_unhooked(w, key, false) < 0 || put_int(w, slot_at(obj, plan, 0)) < 0) {
        return -1;
    }
    put_opcode(&w->out, OP_SETITEMS);
    put_opcode(&w->out, OP_BUILD);
    return DONE;
}

static int put_path(Writer *w, PyObject *obj, const Plan *plan) {
    PyObject *parts = slot_at(obj, plan, 0), *unique = w->unique;
    Opcode tuple = tuple_opcode(PyList_GET_SIZE(parts));
    if (tuple == OP_TUPLE) {
        put_opcode(&w->out, OP_MARK);
    }
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(parts); i++) {
        PyObject *part = PyList_GET_ITEM(parts, i);
        if (output_reserve(&w->out, 0) < 0 ||
            (!put_leaf(w, part, false) && write_unhooked(w, part, false) < 0)) {
            return -1;
        }
    }
    w->unique = unique;
    return finish_call(w, obj, tuple);
}

static int put_numpy_int(Writer *w, PyObject *obj) {
    PyObject *number = PyNumber_Index(obj);
    int status = number ? put_int(w, number) : -1;
    Py_XDECREF(number);
    return status < 0 ? -1 : finish_call(w, obj, OP_TUPLE1);
}

int put_value(Writer *w, PyObject *obj, const Plan *plan) {
    switch (plan->kind) {
    case PLAN_TIMEDELTA:
        return put_duration(w, obj);
    case PLAN_DECIMAL:
        return put_decimal(w, obj);
    case PLAN_UUID:
        return put_uuid(w, obj, plan);
    case PLAN_ORDERED_DICT:
        if (finish_call(w, obj, OP_EMPTY_TUPLE) < 0) {
            return -1;
        }
        return PyDict_GET_SIZE(obj) ? write_ordered_items(w, obj) : DONE;
    case PLAN_PATH:
        return put_path(w, obj, plan);
    case PLAN_NUMPY_INT:
        return put_numpy_int(w, obj);
    case PLAN_NUMPY_FLOAT:
        return put_float(w, float_of_scalar(obj)) < 0 ? -1 : finish_call(w, obj, OP_TUPLE1);
    default:
        return put_moment(w, obj, plan);
    }
}

int write_default_dict(Writer *w, PyObject *obj) {
    Program program = program_begin(w);
    add_value(&program, (PyObject *)Py_TYPE(obj));
    add_new(&program, STEP_VALUE, PyObject_GetAttr(obj, w->state->text.default_factory));
    add_opcode(&program, OP_TUPLE1);
    add_opcode(&program, OP_REDUCE);
    add_raw(&program, STEP_CREATED, NULL, CREATED_KEEPS_PARTS);
    add_raw(&program, STEP_OWN_ITEMS, NULL, 0);
    return program_run(&program, obj);
}
