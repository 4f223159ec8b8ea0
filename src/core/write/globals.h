/* Objects that travel as a module and a name. */
#ifndef FARPICKLE_GLOBALS_H
#define FARPICKLE_GLOBALS_H

#include "write/program.h"

/* Writes the opcodes that import `name`, which may be dotted. Does not memoize. */
int put_global(Writer *w, PyObject *module, PyObject *name);

/* Writes and memoizes `obj` as a reference to `name`, or to its __qualname__ where that is NULL.
 * Returns DECLINED where the receiver would not find this very object there, or where it goes by
 * value. Without `by_value` it goes to write_failed() with pickle's reason, and never declines. */
int write_by_name(Writer *w, PyObject *obj, PyObject *name);

/* The same for what has no other way to travel, as if without `by_value`. */
int write_by_name_only(Writer *w, PyObject *obj, PyObject *name);

/* Whether the receiver can import `module`, and nobody asked for it by value: 1, 0 or -1. */
int module_goes_by_name(State *state, PyObject *module);

/* Whether `globals` are those of the imported module `name`, which no import would find now, and
 * which nobody asked for by value: 1, 0 or -1. `name` may be NULL or any object. */
int is_off_the_path(State *state, PyObject *name, PyObject *globals);

/* Whether write_by_name() would take `obj`: 1, 0 or -1. */
int is_importable(State *state, PyObject *obj, PyObject *name);

/* ---- introductions.c ---- */

/* Whether introduce() must come before a name in `module`, which is a str. Runs no Python code. */
bool needs_introduction(const Writer *w, PyObject *module);

/* Asks the findings about `obj`, which is `name` in `*module`, or that module if `name` is None.
 * Returns DECLINED if the caller is to write the name after all. `*module`, which it owns, may then
 * have been replaced. */
int introduce(Writer *w, PyObject *obj, PyObject **module, PyObject *name);

/* put_global() for one of the writer's own names. In a standalone stream it may run Python code. */
int put_own_global(Writer *w, PyObject *module, PyObject *name);

/* Starts the program of a function with what it needs for the imports in its body. */
void add_late_imports(Program *program, PyObject *function, PyObject *described);

#endif
