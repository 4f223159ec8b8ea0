/* What the module exports of the inspection. */
#ifndef FARPICKLE_INSPECT_API_H
#define FARPICKLE_INSPECT_API_H

#include "base/state.h"

/* scan(file, observer, shares_memo, most_pickles, most_bytes, trusts_frames), for Python. See
 * _core.pyi. */
PyObject *farpickle_scan(PyObject *module, PyObject *args);

#endif
