#include "write/globals.h"

#include "code/names.h"
#include "write/canonical.h"
#include "write/program.h"

/* ---- Finding the name ---- */

static PyObject *name_of(State *state, PyObject *obj) {
    PyObject *name;
    int found = optional_attribute(obj, state->text.__qualname__, &name);
    return found ? name : PyObject_GetAttr(obj, state->text.__name__);
}

static PyObject *module_name_of(State *state, PyObject *obj, PyObject *name) {
    PyObject *module;
    if (optional_attribute(obj, state->text.__module__, &module) < 0) {
        return NULL;
    }
    if (!module || module == Py_None) {
        Py_XSETREF(module, ASK_SEND(state, module_of, obj, name));
    }
    if (module == Py_None) {
        Py_SETREF(module, Py_NewRef(state->text.__main__));
    }
    return module;
}

static bool is_dotted(PyObject *name) {
    return PyUnicode_FindChar(name, '.', 0, PY_SSIZE_T_MAX, 1) >= 0;
}

static bool is_local(PyObject *name) {
    return PyUnicode_FindChar(name, '<', 0, PY_SSIZE_T_MAX, 1) >= 0;
}

/* Returns 1 if `name` leads from `module` to `obj`, 0 if to something else, 2 if nowhere, or -1. */
static int leads_to(State *state, PyObject *module, PyObject *name, PyObject *obj) {
    PyObject *found = NULL;
    int status;
    if (!is_dotted(name)) {
        status = optional_attribute(module, name, &found);
    } else {
        PyObject *parts = PyUnicode_Split(name, state->text.dot, -1);
        status = parts ? 1 : -1;
        found = Py_NewRef(module);
        for (Py_ssize_t i = 0; status > 0 && i < PyList_GET_SIZE(parts); i++) {
            PyObject *parent = found;
            status = optional_attribute(parent, PyList_GET_ITEM(parts, i), &found);
            Py_DECREF(parent);
        }
        Py_XDECREF(parts);
    }
    bool same = found == obj;
    Py_XDECREF(found);
    return status < 0 ? -1 : status == 0 ? 2 : same;
}

static int is_registered_by_value(State *state, PyObject *module_name) {
    PyObject *name = Py_NewRef(module_name);
    int found = 0;
    while (name && PyObject_Length(state->by_value_modules) > 0 &&
           !(found = PySequence_Contains(state->by_value_modules, name))) {
        Py_ssize_t dot = PyUnicode_FindChar(name, '.', 0, PY_SSIZE_T_MAX, -1);
        if (dot < 0) {
            break;
        }
        Py_SETREF(name, PyUnicode_Substring(name, 0, dot));
    }
    Py_XDECREF(name);
    return PyErr_Occurred() ? -1 : found;
}

/* The import system is asked once per spec, since it looks at the disk. */
static int can_be_imported(State *state, PyObject *module, PyObject *name) {
    PyObject *spec = PyModule_Check(module)
                         ? dict_item_or_error(PyModule_GetDict(module), state->text.__spec__)
                         : NULL;
    if (spec && spec == dict_item_or_error(state->importable_specs, name)) {
        return 1;
    }
    if (PyErr_Occurred()) {
        return -1;
    }
    Py_XINCREF(spec);
    PyObject *answer = ASK_SEND(state, module_is_importable, module);
    int importable = answer ? PyObject_IsTrue(answer) : -1;
    if (importable > 0 && spec && spec != Py_None &&
        PyDict_SetItem(state->importable_specs, name, spec) < 0) {
        importable = -1;
    }
    Py_XDECREF(answer);
    Py_XDECREF(spec);
    return importable;
}

static int named_module_goes_by_name(State *state, PyObject *module, PyObject *name) {
    int by_value = is_registered_by_value(state, name);
    return by_value ? (by_value < 0 ? -1 : 0) : can_be_imported(state, module, name);
}

int module_goes_by_name(State *state, PyObject *module) {
    PyObject *name;
    int status = optional_attribute(module, state->text.__name__, &name);
    if (status > 0) {
        status = PyUnicode_Check(name) ? named_module_goes_by_name(state, module, name) : 0;
        Py_DECREF(name);
    }
    return status;
}

int is_off_the_path(State *state, PyObject *name, PyObject *globals) {
    PyObject *module =
        name && PyUnicode_CheckExact(name) ? dict_item(PyImport_GetModuleDict(), name) : NULL;
    if (!module || !PyModule_Check(module) || PyModule_GetDict(module) != globals) {
        return 0;
    }
    Py_INCREF(module);
    Py_INCREF(name);
    int stays = is_registered_by_value(state, name);
    stays = stays ? stays : can_be_imported(state, module, name);
    Py_DECREF(name);
    Py_DECREF(module);
    return stays < 0 ? -1 : !stays;
}

/* A type that is written in C cannot go by value, so it is looked for as pickle would. */
static bool has_only_its_name(PyObject *obj) {
    return PyType_Check(obj) && PyType_HasFeature((PyTypeObject *)obj, Py_TPFLAGS_IMMUTABLETYPE);
}

typedef struct {
    PyObject *module;
    PyObject *name;
} Address;

static int address_of(State *state, PyObject *obj, PyObject *name, Address *address) {
    address->name = name ? Py_NewRef(name) : name_of(state, obj);
    address->module = address->name ? module_name_of(state, obj, address->name) : NULL;
    return address->module ? 0 : -1;
}

static void forget_address(Address *address) {
    Py_XDECREF(address->module);
    Py_XDECREF(address->name);
}

/* Fails unless pickle would accept the address. */
static int check_address(State *state, PyObject *obj, const Address *address) {
    PyObject *error = state->PicklingError, *module = NULL;
    if (native_global(address->module, address->name) == obj) {
        return 0;
    }
    if (!PyUnicode_Check(address->module) || !PyUnicode_Check(address->name)) {
        PyErr_SetString(error, "its module or its name is not a string");
        return -1;
    }
    if (!(module = PyImport_GetModule(address->module)) && !PyErr_Occurred()) {
        module = PyImport_Import(address->module);
    }
    int found = module ? leads_to(state, module, address->name, obj) : -1;
    if (!module && error_is_a_fault(state, state->send_policy)) {
        PyErr_Clear();
        PyErr_Format(error, "import of module %R failed", address->module);
    } else if (found == 2 && is_local(address->name)) {
        PyErr_Format(error, "Can't pickle local object %R", address->name);
    } else if (found == 2) {
        PyErr_Format(error, "it's not found as %U.%U", address->module, address->name);
    } else if (found == 0) {
        PyErr_Format(error, "it's not the same object as %U.%U", address->module, address->name);
    }
    Py_XDECREF(module);
    return found == 1 ? 0 : -1;
}

static int receiver_has(PyObject *ask, const Address *address) {
    PyObject *answer = PyObject_CallFunctionObjArgs(ask, address->module, address->name, NULL);
    int has = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return has;
}

/* A class may claim a public submodule that nothing has imported yet, as numpy.rec.recarray does.
 * Returns NULL with or without an error. */
static PyObject *module_of_imported_package(State *state, PyObject *name) {
    PyObject *module = PyImport_GetModule(name);
    Py_ssize_t dot =
        module || PyErr_Occurred() ? -1 : PyUnicode_FindChar(name, '.', 0, PY_SSIZE_T_MAX, 1);
    PyObject *top = dot > 0 ? PyUnicode_Substring(name, 0, dot) : NULL;
    PyObject *package = top ? PyImport_GetModule(top) : NULL;
    if (package && !(module = PyImport_Import(name)) &&
        error_is_a_fault(state, state->send_policy)) {
        PyErr_Clear();
    }
    Py_XDECREF(package);
    Py_XDECREF(top);
    return module;
}

static int receiver_finds(State *state, PyObject *obj, const Address *address, PyObject *ask) {
    if (has_only_its_name(obj)) {
        if (check_address(state, obj, address) == 0) {
            return 1;
        }
        if (!PyErr_ExceptionMatches(state->PicklingError)) {
            return -1;
        }
        PyErr_Clear();
        return 0;
    }
    if (!PyUnicode_Check(address->module) || !PyUnicode_Check(address->name) ||
        (!ask && is_script_name(state, address->module))) {
        return 0;
    }
    PyObject *module = module_of_imported_package(state, address->module);
    if (!module) {
        return PyErr_Occurred() ? -1 : 0;
    }
    int found = leads_to(state, module, address->name, obj);
    if (found == 1) {
        found = is_script_name(state, address->module)
                    ? 0
                    : named_module_goes_by_name(state, module, address->module);
        found = found == 0 && ask ? receiver_has(ask, address) : found;
    }
    Py_DECREF(module);
    return found == 2 ? 0 : found;
}

int is_importable(State *state, PyObject *obj, PyObject *name) {
    Address address;
    int found = address_of(state, obj, name, &address) < 0
                    ? -1
                    : receiver_finds(state, obj, &address, NULL);
    if (found < 0 && !address.name && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear(); /* it has no name */
        found = 0;
    }
    forget_address(&address);
    return found;
}

/* Some classes have moved or been renamed, and keep an address that every version knows. */
static int use_common_address(Address *address) {
    static const struct {
        const char *module, *name, *common_module, *common_name; /* no name stands for any */
    } moved[] = {
        {"pathlib._local", NULL, "pathlib", NULL},
        {"annotationlib", "ForwardRef", "typing", "ForwardRef"},
        {"enum", "EnumType", "enum", "EnumMeta"},
        {"re", "PatternError", "re", "error"},
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(moved); i++) {
        if (PyUnicode_CompareWithASCIIString(address->module, moved[i].module) != 0 ||
            (moved[i].name &&
             PyUnicode_CompareWithASCIIString(address->name, moved[i].name) != 0)) {
            continue;
        }
        Py_SETREF(address->module, PyUnicode_InternFromString(moved[i].common_module));
        if (address->module && moved[i].common_name) {
            Py_SETREF(address->name, PyUnicode_InternFromString(moved[i].common_name));
        }
        return address->module && address->name ? 0 : -1;
    }
    return 0;
}

static int write_reference(Writer *w, PyObject *obj, PyObject *name, bool may_decline) {
    Address address;
    int found = address_of(w->state, obj, name, &address);
    if (found == 0 && may_decline) {
        found = receiver_finds(w->state, obj, &address, w->hooks.policy.receiver_has);
    } else if (found == 0) {
        found = check_address(w->state, obj, &address) < 0 ? -1 : 1;
    }
    if (found > 0 && unlikely(w->canon)) {
        found = write_described_name(w, obj, address.module, address.name);
        forget_address(&address);
        return found;
    }
    if (found > 0 && w->options.portable && use_common_address(&address) < 0) {
        found = -1;
    }
    int status = found > 0 && unlikely(needs_introduction(w, address.module))
                     ? introduce(w, obj, &address.module, address.name)
                     : DECLINED;
    if (found > 0 && status == DECLINED && put_global(w, address.module, address.name) < 0) {
        found = -1;
    }
    forget_address(&address);
    if (status != DECLINED) {
        return status;
    }
    if (found <= 0) {
        return found < 0 ? write_failed(w, obj) : DECLINED;
    }
    return memoize_slowly(w, obj);
}

int write_by_name(Writer *w, PyObject *obj, PyObject *name) {
    return write_reference(w, obj, name, w->options.by_value);
}

int write_by_name_only(Writer *w, PyObject *obj, PyObject *name) {
    return write_reference(w, obj, name, false);
}
