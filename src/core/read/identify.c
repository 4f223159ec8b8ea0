/* Tells a plain pickle from a container by its first bytes. Those stay at hand, so no file is
 * rewound, and none is asked for a byte that a pickle would not have. */
#include "read/api.h"
#include "read/decoder.h"

/* A stream that starts with PROTO shows sooner what it is. */
enum { HEAD_AFTER_PROTO = 32 };

int learn_signatures(State *state, PyObject *signatures) {
    if (!PyTuple_Check(signatures) || PyTuple_GET_SIZE(signatures) > MOST_SIGNATURES) {
        PyErr_Format(PyExc_ValueError, "expected a tuple of at most %d signatures",
                     MOST_SIGNATURES);
        return -1;
    }
    state->signature_count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(signatures); i++) {
        Signature *signature = &state->signatures[i];
        const char *bytes;
        if (!PyArg_Parse(PyTuple_GET_ITEM(signatures, i), "(ny#)", &signature->offset, &bytes,
                         &signature->size)) {
            return -1;
        }
        if (signature->offset < 0 || !signature->size || signature->size > LONGEST_SIGNATURE ||
            signature->offset > HEAD_SIZE - signature->size) {
            PyErr_Format(PyExc_ValueError, "a signature has up to %d of the first %d bytes",
                         LONGEST_SIGNATURE, HEAD_SIZE);
            return -1;
        }
        memcpy(signature->bytes, bytes, (size_t)signature->size);
        state->signature_count++;
    }
    return 0;
}

bool has_signature(const State *state, const char *head, Py_ssize_t size) {
    for (int i = 0; i < state->signature_count; i++) {
        const Signature *signature = &state->signatures[i];
        if (size >= signature->offset + signature->size &&
            unlikely(head[signature->offset] == signature->bytes[0]) &&
            memcmp(head + signature->offset, signature->bytes, (size_t)signature->size) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether a signature starts with all of these bytes, and goes on. */
static bool starts_a_signature(const State *state, const char *head, Py_ssize_t size) {
    for (int i = 0; i < state->signature_count; i++) {
        const Signature *signature = &state->signatures[i];
        if (!signature->offset && size < signature->size &&
            memcmp(head, signature->bytes, (size_t)size) == 0) {
            return true;
        }
    }
    return false;
}

int look_ahead(Reader *r) {
    Input *in = &r->in;
    assert(in->source && r->collector == COLLECTOR_UNTOUCHED);
    for (Py_ssize_t next = 0;;) {
        Py_ssize_t size = input_at_hand(in);
        if (size >= (comes_next(r, 0, OP_PROTO) ? HEAD_AFTER_PROTO : HEAD_SIZE)) {
            return 0;
        }
        Py_ssize_t least = least_pickle_size(in->cursor, size, &next);
        Py_ssize_t wanted = least > size ? Py_MIN(least, HEAD_SIZE) - size
                                         : starts_a_signature(r->state, in->cursor, size);
        if (!wanted || input_extend(in, wanted) < 0) {
            return wanted ? -1 : 0;
        }
        if (input_at_hand(in) == size) {
            return 0;
        }
    }
}
