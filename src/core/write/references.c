/* The opcodes that store an object in the receiver's memo and fetch it again. */
#include "write/leaves.h"

static int put_decimal_line(Writer *w, Opcode opcode, Py_ssize_t number) {
    char digits[32];
    return output_line(&w->out, opcode, digits,
                       PyOS_snprintf(digits, sizeof digits, "%lld", (long long)number));
}

int put_get(Writer *w, Py_ssize_t index) {
    assert(index >= 0 && index < w->memo.count);
    if (w->options.protocol == 0) {
        return put_decimal_line(w, OP_GET, index);
    }
    assert(!w->canon || memo_object(&w->memo, index) == w->frames[w->depth - 1].object);
    w->out.cursor = store_get(w->out.cursor, w->canon ? 0 : index);
    return 0;
}

int memoize_always(Writer *w, PyObject *obj) {
    Py_ssize_t index = w->memo.count;
    if (w->canon) {
        return 0;
    }
    if (memo_add(&w->memo, obj) < 0) {
        return -1;
    }
    if (w->options.protocol >= 4) {
        put_opcode(&w->out, OP_MEMOIZE);
    } else if (w->options.protocol == 0) {
        return put_decimal_line(w, OP_PUT, index);
    } else if (index < 256) {
        put_number(&w->out, OP_BINPUT, (uint64_t)index, 1);
    } else {
        put_number(&w->out, OP_LONG_BINPUT, (uint64_t)index, 4);
    }
    return 0;
}

int memoize_slowly(Writer *w, PyObject *obj) {
    return w->options.fast ? 0 : memoize_always(w, obj);
}

int memoize_last(Writer *w, PyObject *obj, bool always) {
    Py_ssize_t index = w->canon ? -1 : memo_find(&w->memo, obj);
    if (index < 0) {
        return always ? memoize_always(w, obj) : memoize_slowly(w, obj);
    }
    put_opcode(&w->out, OP_POP);
    return put_get(w, index) < 0 ? -1 : 1;
}
