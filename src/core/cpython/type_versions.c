/* On Python 3.10, sys._clear_type_cache() makes the version tags start again at 0. Ours go on,
 * since the caches take one number for one state of one type. */
#include "cpython/types.h"

#if !SINCE_3_11

/* Nothing but such a restart takes this type's tag away. */
static PyTypeObject witness = {PyVarObject_HEAD_INIT(NULL, 0).tp_name = "farpickle.Witness"};
static unsigned int offset, highest;

unsigned int type_version(PyTypeObject *type) {
    if (!PyType_HasFeature(&witness, Py_TPFLAGS_VALID_VERSION_TAG) ||
        !PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG) || !type->tp_version_tag) {
        return 0;
    }
    highest = Py_MAX(highest, offset + type->tp_version_tag);
    return offset + type->tp_version_tag;
}

unsigned int type_assign_version(PyTypeObject *type, PyObject *unused_name) {
    if (!PyType_HasFeature(&witness, Py_TPFLAGS_VALID_VERSION_TAG)) {
        bool suspended = suspend_collections();
        int status = PyType_Ready(&witness);
        allow_collections(suspended);
        if (status < 0) {
            PyErr_Clear();
            return 0;
        }
        offset = highest;
        (void)_PyType_Lookup(&witness, unused_name);
    }
    (void)_PyType_Lookup(type, unused_name);
    return type_version(type);
}

#endif
