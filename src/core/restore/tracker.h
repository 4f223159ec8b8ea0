/* The classes that this process sent or received by value, each under the id that it keeps
 * wherever it goes. They are held weakly. */
#ifndef FARPICKLE_RESTORE_TRACKER_H
#define FARPICKLE_RESTORE_TRACKER_H

#include "base/state.h"

/* What else is known about a tracked class. Each is None at first. */
typedef enum {
    TRACKED_ORIGIN = 3, /* of a class that arrived, if the program that made it had it by name */
    TRACKED_NAMES,      /* of the attributes that it was last sent or filled with */
} TrackedField;

/* A str that no other process makes. */
PyObject *new_class_id(State *state);

/* The id of `cls`. A class that has none gets one, and is at home in this process. */
PyObject *id_of_class(State *state, PyObject *cls);

/* NULL, without an error, where no living class has the id or the alias. */
PyObject *class_with_id(State *state, PyObject *id);

/* A class that is `at_home` is never updated by an arrival. */
int track_arrival(State *state, PyObject *cls, PyObject *id, bool at_home);

/* From now on class_with_id() finds the tracked class under `alias` too. */
int track_alias(State *state, PyObject *cls, PyObject *alias);

/* Whether `cls` is a worker's copy of the class with this id, and not the original. */
bool is_copy_of(State *state, PyObject *cls, PyObject *id);

/* Borrowed, or NULL with or without an error where the class is not tracked. */
PyObject *tracked_field(State *state, PyObject *cls, TrackedField field);

/* Steals `value`, which is NULL after an error. Does nothing for a class that is not tracked. */
int set_tracked_field(State *state, PyObject *cls, TrackedField field, PyObject *value);

#endif
