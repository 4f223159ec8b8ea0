/* What the writer adds to the module. */
#ifndef FARPICKLE_WRITE_API_H
#define FARPICKLE_WRITE_API_H

#include "write/writer.h"

enum { HIGHEST_WRITTEN_PROTOCOL = 5 };

/* The arguments that dumps, dump and Pickler share, in the order of dumps. */
enum {
    OPTION_PROTOCOL,
    OPTION_BUFFER_CALLBACK,
    OPTION_FIX_IMPORTS,
    OPTION_BY_VALUE,
    OPTION_REBUILD,
    OPTION_OMIT,
    OPTION_PORTABLE,
    OPTION_STANDALONE,
    OPTION_LOCAL_MODULES,
    OPTION_COUNT,
};

/* The names of those that only a keyword can give. */
#define KEYWORD_ONLY_NAMES(state)                                                                  \
    (state)->text.by_value, (state)->text.rebuild, (state)->text.omit, (state)->text.portable,     \
        (state)->text.standalone, (state)->text.local_modules

/* `values` has OPTION_COUNT items, NULL where not given. The options borrow from it. */
int parse_write_options(PyObject *const *values, WriteOptions *options);

/* The bound `write` of a file, or pickle's TypeError. */
PyObject *write_method_of(State *state, PyObject *file);

/* dumps(obj, ...), for Python. */
PyObject *farpickle_dumps(PyObject *module, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);

/* dump(obj, file, ...), for Python. After a refusal the file has no STOP. */
PyObject *farpickle_dump(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords);

/* set_policy(pickler, policy), for Python: its later streams follow that SendPolicy. */
PyObject *farpickle_set_policy(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* dumps_with(pickler, obj, protocol, buffer_callback), for Python: dumps with the options, hooks
 * and policy of a Pickler, but with a memo of its own. Any number of threads may share one. */
PyObject *farpickle_dumps_with(PyObject *module, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords);

/* fingerprint(obj, policy, omit), for Python: 32 hexadecimal digits. */
PyObject *farpickle_fingerprint(PyObject *module, PyObject *args);

extern PyType_Spec pickler_spec;

/* Fills `policy`, which then owns its references. After a failure it owns none. */
int policy_read(Policy *policy, State *state, PyObject *object);

/* With references of its own. */
Policy policy_copy(const Policy *policy);

/* Drops its references. */
void policy_clear(Policy *policy);

#endif
