/* The classes that this process sent or received by value, each under the id that it keeps
 * wherever it goes. They are held weakly. */
#ifndef FARPICKLE_RESTORE_TRACKER_H
#define FARPICKLE_RESTORE_TRACKER_H

#include "state.h"

/* The id of `cls`. A class that has none gets one, and is at home in this process. */
PyObject *id_of_class(State *state, PyObject *cls);

/* NULL, without an error, where no living class has the id, which is an exact string. */
PyObject *class_with_id(State *state, PyObject *id);

int track_arrival(State *state, PyObject *cls, PyObject *id);

/* Whether `cls` is a copy of the class with this id, and not the original or a script's own. */
bool is_copy_of(State *state, PyObject *cls, PyObject *id);

#endif
