/* Where a definition was made, as the stream tells it. restore/choice.h has the layout. */
#ifndef FARPICKLE_WRITE_PLACES_H
#define FARPICKLE_WRITE_PLACES_H

#include "write/program.h"

typedef struct {
    PyObject *origin; /* owned: the program that made it, or None */
    PyObject *name;   /* owned: under which that program binds it, or NULL */
    int flags;
    bool goes_by_name_in_pickle; /* itself, or the definition that it is a part of */
} Whereabouts;

/* `*found` starts out all zero, and needs forgetting after a failure too. */
int locate_function(Writer *w, PyObject *function, Whereabouts *found);

/* The same for a class. */
int locate_class(Writer *w, PyObject *cls, Whereabouts *found);

/* Drops its references. */
void forget_whereabouts(Whereabouts *found);

/* The origin of the definitions that run on `globals`, or None. Borrowed. */
PyObject *origin_of_namespace(Writer *w, PyObject *globals);

/* Adds the scope of `origin`. The first in a stream makes it. */
void add_scope(Program *program, PyObject *origin);

/* The step that add_scope() has added. Returns as write_object() does. */
int write_scope(Writer *w, PyObject *token);

/* Adds the `place` argument of restore.function or restore.skeleton. */
void add_place(Program *program, PyObject *definition, const Whereabouts *found);

/* Follows add_created(). What the program adds after it is a part of this definition. */
void add_enclosure(Program *program, const Whereabouts *found);

/* The step that add_enclosure() has added. Within another definition it does nothing. */
void enclose(Writer *w, PyObject *origin, bool is_named);

/* Whether the walk is inside a definition that has an origin. */
bool is_inside_definition(const Writer *w);

/* What to write for a global, an attribute or the like of a definition: `value`, or Omitted where
 * it cannot travel and pickle would not have tried. NULL after an error. */
PyObject *travelling_value(Writer *w, PyObject *definition, const Whereabouts *found,
                           PyObject *label, PyObject *value);

/* place_of(cls, is_for_engine), for Python. */
PyObject *place_of_class(PyObject *module, PyObject *const *args, Py_ssize_t count);

#endif
