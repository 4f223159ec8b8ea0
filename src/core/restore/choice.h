/* Whose code runs: the stream's, or the loader's. docs/scripts.md has the table. */
#ifndef FARPICKLE_RESTORE_CHOICE_H
#define FARPICKLE_RESTORE_CHOICE_H

#include "restore/scope.h"

/* The flags of a place. */
enum {
    PLACE_IS_PART = 1,       /* the stream came to it through another definition of its program */
    PLACE_IS_WRAPPED = 2,    /* its name leads to a decorator's result, which holds it */
    PLACE_OTHER_GLOBALS = 4, /* a library's wrapper, which runs on that library's globals */
};

/* A place's digests are 8 bytes each, little-endian. code/digest.h says what they cover. */
enum { DIGEST_OWN, DIGEST_WHOLE, DIGEST_REVISION, DIGEST_COUNT };

typedef struct {
    Scope *scope;        /* owned */
    PyObject *name;      /* borrowed, or NULL if the program did not bind it under its name */
    PyObject *file_name; /* borrowed: all that the first release says about the program, or NULL */
    int flags;
    uint64_t digests[DIGEST_COUNT];
    PyObject *cells, *parts; /* borrowed, of a function; NULL for a class */
} Place;

/* Reads what a stream gives for a place, in any of its forms. `*place` starts out all zero. */
int parse_place(State *state, Loading *load, PyObject *given, Place *place);

/* Returns a Verdict or -1. `*own` is a new reference with USE_OWN, and NULL otherwise. */
int choose(const Place *place, PyObject **own);

/* Whether choose() gave the loader's own `obj`: 1, 0 or -1. */
int is_adopted(const Scope *scope, PyObject *obj);

/* Notes a global that the stream has for a function, which runs on it if `is_used`. Raises where
 * the loader's code would then run on another value of it. */
int note_stored_global(Scope *scope, PyObject *name, PyObject *value, bool is_used);

#endif
