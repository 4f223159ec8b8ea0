#include "cpython/hidden_fields.h"

#if PRIVATE_LAYOUTS

/* No header declares these two, so they follow Modules/_sqlite and Modules/_io. */
typedef struct {
    PyObject ob_base;
    void *handle, *module_state;
    int detect_types;
    const char *isolation_level;
#if SINCE_3_12
    int autocommit; /* negative where isolation_level decides */
#endif
    int checks_thread, is_initialized;
    unsigned long thread;
    void *statements_cursors_and_factories[PY_VERSION_HEX < 0x030F0000 ? 6 : 4];
    PyObject **trace, **progress, **authorizer; /* each starts with its callable */
    PyObject *exception_classes[10];
} Connection;

typedef struct {
    PyObject ob_base;
    int is_ready, is_detached;
    Py_ssize_t chunk_size;
    PyObject *buffer, *encoding, *encoder, *decoder, *newline, *errors;
    const char *written_newline;
    char switches[9];
    void *encode;
    char is_at_start;
    PyObject *decoded;
    Py_ssize_t decoded_used;
    void *pending[3];
    double bytes_per_character;
    void *references[3 + SINCE_3_12];
} TextFile;

/* `obj` if it has the layout of the type of this name and size, or else NULL. */
static void *with_layout(PyObject *obj, const char *name, size_t size) {
    for (PyTypeObject *type = Py_TYPE(obj); type; type = type->tp_base) {
        if (PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) && !strcmp(type->tp_name, name)) {
            return (size_t)type->tp_basicsize == size ? obj : NULL;
        }
    }
    return NULL;
}

static Connection *as_connection(PyObject *obj) {
    return with_layout(obj, "sqlite3.Connection", sizeof(Connection));
}

static PyObject *callable_of(PyObject **context) { return context ? *context : Py_None; }

static PyObject *sqlite_fields(PyObject *module, PyObject *obj) {
    const Connection *db = as_connection(obj);
    if (!db) {
        Py_RETURN_NONE;
    }
#if SINCE_3_12
    PyObject *autocommit = db->autocommit < 0 ? Py_None : db->autocommit ? Py_True : Py_False;
#else
    PyObject *autocommit = Py_None;
#endif
    /* No finalizer may replace a callback before the tuple has it. */
    bool suspended = suspend_collections();
    PyObject *fields = Py_BuildValue("NiOOOO", PyLong_FromVoidPtr(db->handle), db->detect_types,
                                     autocommit, callable_of(db->trace), callable_of(db->progress),
                                     callable_of(db->authorizer));
    allow_collections(suspended);
    return fields;
}

static void end_loan(PyObject *loan) {
    Connection *view = PyCapsule_GetContext(loan);
    view->handle = PyCapsule_GetPointer(loan, NULL);
    Py_DECREF(view);
}

/* The loan owns the view, so the view cannot be freed, and close the handle, before it ends. */
static PyObject *sqlite_lend(PyObject *module, PyObject *args) {
    PyObject *owner, *borrower;
    if (!PyArg_ParseTuple(args, "OO", &owner, &borrower)) {
        return NULL;
    }
    Connection *db = as_connection(owner), *view = as_connection(borrower);
    if (!db || !view || !view->handle) {
        Py_RETURN_NONE;
    }
    PyObject *loan = PyCapsule_New(view->handle, NULL, end_loan);
    if (loan) {
        (void)PyCapsule_SetContext(loan, Py_NewRef(borrower));
        view->handle = db->handle;
    }
    return loan;
}

static PyObject *text_file_fields(PyObject *module, PyObject *obj) {
    const TextFile *file = with_layout(obj, "_io.TextIOWrapper", sizeof(TextFile));
    if (!file) {
        Py_RETURN_NONE;
    }
    Py_ssize_t unread =
        file->decoded ? PyUnicode_GET_LENGTH(file->decoded) - file->decoded_used : 0;
    return Py_BuildValue("Nn", Py_NewRef(file->newline ? file->newline : Py_None), unread);
}

#else

static PyObject *sqlite_fields(PyObject *module, PyObject *obj) { Py_RETURN_NONE; }

static PyObject *sqlite_lend(PyObject *module, PyObject *args) { Py_RETURN_NONE; }

static PyObject *text_file_fields(PyObject *module, PyObject *obj) { Py_RETURN_NONE; }

#endif

PyMethodDef hidden_field_methods[] = {
    {"sqlite_fields", sqlite_fields, METH_O,
     "A connection's handle, detect_types, autocommit and three callbacks."},
    {"sqlite_lend", sqlite_lend, METH_VARARGS,
     "Put a second connection on the first one's handle, for as long as the result lives."},
    {"text_file_fields", text_file_fields, METH_O,
     "A text file's newline setting, and how many decoded characters it has not handed out."},
    {0},
};
