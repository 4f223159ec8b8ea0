/* Goes through the pickles of a file, and says how far they are sound. */
#include "inspect/api.h"
#include "inspect/inspection.h"

typedef struct {
    bool shares_memo;
    Py_ssize_t most_pickles;
    Py_ssize_t pickles; /* whole ones */
    Py_ssize_t length;  /* up to the last STOP */
    int protocols;      /* a bit for each */
    bool has_rest;      /* bytes follow that are no pickle */
} Scan;

static int scan_pickle(Inspection *s, Scan *scan) {
    Value root;
    s->start = input_position(&s->r->in);
    if (!s->observer) {
        return skim_pickle(s);
    }
    if (!scan->shares_memo) {
        forget_values(s);
    }
    Py_ssize_t before = s->opcodes;
    s->r->protocol = s->protocol_needed = 0;
    s->has_proto = false;
    int status = follow_pickle(s, &root);
    if (s->opcodes > before) {
        scan->protocols |= 1 << (s->has_proto ? s->r->protocol : s->protocol_needed);
    }
    return status < 0 || (Py_ssize_t)root.size <= s->smallest_listed
               ? status
               : report_largest(s, root, scan->pickles + 1);
}

static int scan_pickles(Inspection *s, Scan *scan) {
    Input *in = &s->r->in;
    do {
        if (scan_pickle(s, scan) < 0) {
            return -1;
        }
        scan->length = input_position(in);
        if (++scan->pickles == scan->most_pickles) {
            return input_finish(in);
        }
        if (!input_at_hand(in) && input_extend(in, 1) < 0) {
            return -1;
        }
    } while (input_at_hand(in) && OPCODES[(uint8_t)*in->cursor].argument != NO_OPCODE);
    scan->has_rest = input_at_hand(in);
    return 0;
}

PyObject *farpickle_scan(PyObject *module, PyObject *args) {
    State *state = state_of_module(module);
    PyObject *file, *observer, *outcome = NULL;
    Inspection s = {0};
    Scan scan = {0};
    Source source = {0};
    int shares_memo, trusts_frames;
    if (!PyArg_ParseTuple(args, "OOpnnp:scan", &file, &observer, &shares_memo, &scan.most_pickles,
                          &s.bytes_left, &trusts_frames)) {
        return NULL;
    }
    scan.shares_memo = shares_memo;
    s.trusts_frames = trusts_frames;
    s.observer = observer == Py_None ? NULL : observer;
    const ReadOptions options = {.encoding = state->text.latin1};
    if (source_open(&source, state, file) < 0 || !(s.r = reader_acquire(state, &options, true))) {
        source_clear(&source);
        return NULL;
    }
    input_from_file(&s.r->in, &source);
    int status = scan_pickles(&s, &scan);
    const char *fault = s.is_too_large ? "too large" : fault_of(s.r);
    if (status == 0 || *fault) {
        outcome = Py_BuildValue("nninOsnN", scan.pickles, scan.length, scan.protocols, s.opcodes,
                                scan.has_rest ? Py_True : Py_False, fault, s.opcode_start,
                                status < 0 ? take_exception() : Py_NewRef(Py_None));
    }
    free_values(&s);
    reader_release(s.r);
    source_clear(&source);
    return outcome;
}
