/* Cuts a pickle of a dict down to some of its keys. Nothing in the stream is imported or called. */
#ifndef FARPICKLE_KEYS_API_H
#define FARPICKLE_KEYS_API_H

#include "base/state.h"

/* cut_to_keys(stream, positions), for Python: a pickle of a plain dict with the items at those
 * positions, and for each NEXT_BUFFER of `stream` whether it is still there. With None for the
 * positions, the pickle is of a list of all the keys.
 *
 * It returns None where only the whole stream gives the answer: the object is no dict that is
 * filled item by item, or one of the wanted parts leads back to it. */
PyObject *cut_to_keys(PyObject *module, PyObject *args);

#endif
