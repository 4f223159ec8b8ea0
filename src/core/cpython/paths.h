/* pathlib's private slots, which spare its reducer and its constructor. Both are Python, and take
 * most of the time that a path costs. The public twins leave every path to them. */
#ifndef FARPICKLE_CPYTHON_PATHS_H
#define FARPICKLE_CPYTHON_PATHS_H

#include "cpython/python.h"

/* The slot with the strings that pathlib's reducer passes to the class, or NULL. */
#define PATH_PARTS_SLOT (!PRIVATE_LAYOUTS ? NULL : SINCE_3_12 ? "_raw_paths" : "_parts")

/* The module whose functions read that slot. */
#define PATH_MODULE (SINCE_3_13 && !SINCE_3_14 ? "pathlib._local" : "pathlib")

/* The offsets of a path's slots. */
typedef struct {
    int16_t parts, drive, root;
} PathLayout;

/* Whether `type` is pathlib's own POSIX path, which make_path() can make. Sets no error. */
bool find_path_layout(PyTypeObject *type, PathLayout *layout);

/* Returns 1 and the path of these parts, 0 where the constructor is needed, or -1. It allocates
 * containers, and runs no other Python code. */
int make_path(PyTypeObject *type, PathLayout layout, PyObject *parts, PyObject **path);

#endif
