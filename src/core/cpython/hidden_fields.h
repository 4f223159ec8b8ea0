/* What the standard library's connections and text files know, and no getter shows.
 *
 * Without private layouts, or where an object's size is not the expected one, each function
 * returns None. _recipes/sqlite_handles.py and text_state.py then observe what they can through
 * the public API, and refuse the object where that is not enough. */
#ifndef FARPICKLE_CPYTHON_HIDDEN_FIELDS_H
#define FARPICKLE_CPYTHON_HIDDEN_FIELDS_H

#include "cpython/python.h"

/* For the module. _core.pyi has their types. */
extern PyMethodDef hidden_field_methods[];

#endif
