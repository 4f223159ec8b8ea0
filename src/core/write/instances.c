/* Objects of any type but the built-in containers: who decides how, and the direct paths. */
#include "write/canonical.h"
#include "write/leaves.h"
#include "write/program.h"

static ALWAYS_INLINE int put_empty_instance(Writer *w, PyObject *obj) {
    put_opcode(&w->out, OP_EMPTY_TUPLE);
    put_opcode(&w->out, OP_NEWOBJ);
    return memoize(w, obj);
}

static ALWAYS_INLINE int write_plain(Writer *w, PyObject *obj, const DictView *view) {
    if (put_empty_instance(w, obj) < 0) {
        return -1;
    }
    /* A dict that others hold is walked more than once, and may have been already. */
    bool shared = !FREE_THREADED && view->dict && Py_REFCNT(view->dict) > 1;
    if (unlikely(shared) && memo_settle(&w->memo) < 0) {
        return -1;
    }
    return view->size ? write_attributes(w, obj, view, !shared) : DONE;
}

enum { FOR_ITS_RECIPE = DECLINED + 1 };

/* With `class_index` -1 the class is on the stack already. Declines before it writes anything, and
 * so it gives FOR_ITS_RECIPE, unless that `was_asked`. */
static ALWAYS_INLINE int write_direct(Writer *w, PyObject *obj, const Plan *plan,
                                      Py_ssize_t class_index, bool was_asked) {
    DictView view;
    if (view_attributes(&view, obj) < 0 || view_freeze(&view) < 0) {
        return -1;
    }
    if (!was_asked && !view.size && plan->recipe_scope == IF_IT_HAS_NONE && w->unique != obj) {
        return FOR_ITS_RECIPE;
    }
    bool suits = plan->kind == PLAN_ATTRIBUTES    ? !overrides_pickling(w->state, &view)
                 : plan->kind == PLAN_SLOTS       ? !view.size
                 : plan->kind == PLAN_NAMED_TUPLE ? !view.size && PyTuple_GET_SIZE(obj)
                                                  : !view.size && value_is_simple(w, obj, plan);
    if (unlikely(!suits)) {
        return PyErr_Occurred() ? -1 : DECLINED;
    }
    if (class_index >= 0) {
        w->out.cursor = store_get(w->out.cursor, class_index);
    }
    switch (plan->kind) {
    case PLAN_ATTRIBUTES:
        return write_plain(w, obj, &view);
    case PLAN_SLOTS:
        return put_empty_instance(w, obj) < 0 ? -1 : write_slots(w, obj, plan->slots);
    case PLAN_NAMED_TUPLE:
        return write_tuple(w, obj, FRAME_NAMED_TUPLE);
    default:
        return put_value(w, obj, plan);
    }
}

int write_without_parts(Writer *w, PyObject *obj, const Plan *plan) {
    if (plan && plan->kind == PLAN_ARRAY) {
        return plan->recipe ? DECLINED : write_array_directly(w, obj);
    }
    if (plan) {
        bool is_value = plan->kind >= PLAN_DATE && plan->kind <= PLAN_NUMPY_FLOAT;
        int status = is_value ? write_direct(w, obj, plan, plan->class_index, false) : DECLINED;
        return Py_MIN(status, DECLINED);
    }
    if (PyUnicode_CheckExact(obj) && text_is_ready(obj) &&
        PyUnicode_GET_LENGTH(obj) < FRAME_TARGET / 4) {
        return put_text(w, obj) < 0 ? -1 : memoize(w, obj);
    }
    return PyLong_CheckExact(obj) ? put_int(w, obj) : DECLINED;
}

int write_after_class(Writer *w, PyObject *obj, PyObject *cls) {
    const Plan *plan = plan_for(w, Py_TYPE(obj));
    if (!plan) {
        return -1;
    }
    /* A class that goes by value may hold this very instance. */
    Py_ssize_t index = w->canon ? -1 : memo_find(&w->memo, obj);
    bool suits =
        index < 0 && plan->kind <= LAST_DIRECT_PLAN && Py_IS_TYPE(obj, (PyTypeObject *)cls);
    int status = suits ? write_direct(w, obj, plan, -1, true) : DECLINED;
    if (status != DECLINED) {
        return status;
    }
    put_opcode(&w->out, OP_POP);
    return index < 0 ? write_with_own_reducer(w, obj) : put_get(w, index);
}

static int write_class_first(Writer *w, PyObject *obj) {
    Program program = program_begin(w);
    add_value(&program, (PyObject *)Py_TYPE(obj));
    add_step(&program, STEP_INSTANCE, (PyObject *)Py_TYPE(obj));
    return program_run(&program, obj);
}

static int write_shortcut(Writer *w, PyObject *obj, const Plan *plan, Py_ssize_t class_index) {
    DictView view;
    switch (plan->kind) {
    case PLAN_STATE:
    case PLAN_REDUCE_METHOD:
        if (view_attributes(&view, obj) < 0) {
            return -1;
        }
        return overrides_pickling(w->state, &view) ? DECLINED
               : plan->kind == PLAN_STATE          ? write_with_state(w, obj)
                                                   : write_with_reduce_method(w, obj);
    case PLAN_DEFAULT_DICT:
        return write_default_dict(w, obj);
    case PLAN_ARRAY:
        return write_array(w, obj);
    case PLAN_DTYPE:
        return write_dtype(w, obj);
    case PLAN_TENSOR:
    case PLAN_PARAMETER:
        return write_tensor(w, obj, plan->kind == PLAN_PARAMETER);
    case PLAN_STORAGE:
        return write_storage(w, obj);
    case PLAN_TYPED_STORAGE:
        return write_typed_storage(w, obj);
    default:
        return class_index < 0 ? write_class_first(w, obj)
                               : write_direct(w, obj, plan, class_index, true);
    }
}

static int write_code_like(Writer *w, PyObject *obj, PlanKind kind) {
    if (enter_python(w) < 0) {
        return -1;
    }
    switch (kind) {
    case PLAN_FUNCTION:
        return write_function(w, obj);
    case PLAN_CLASS:
        return write_class(w, obj);
    case PLAN_CODE:
        return write_code(w, obj);
    case PLAN_MODULE:
        return write_module(w, obj);
    default:
        return write_internal(w, obj);
    }
}

static int write_planned(Writer *w, PyObject *obj, const Plan *plan, Py_ssize_t class_index) {
    int status = DECLINED;
    if (plan->kind > PLAN_REDUCER) {
        status = write_code_like(w, obj, plan->kind);
    } else if (plan->kind <= LAST_SHORTCUT && w->uses_plans) {
        status = write_shortcut(w, obj, plan, class_index);
    } else if (plan->kind == PLAN_ARRAY && w->options.protocol < 2 && !w->hooks.persistent_id) {
        status = write_array(w, obj); /* NumPy's reducer loses the byte order */
    }
    return status == DECLINED ? write_with_own_reducer(w, obj) : status;
}

/* Steals `reducer`. */
int write_with_reducer(Writer *w, PyObject *obj, PyObject *reducer, bool may_decline) {
    PyObject *value = enter_python(w) < 0 ? NULL : PyObject_CallOneArg(reducer, obj);
    Py_DECREF(reducer);
    if (!value) {
        return write_failed(w, obj);
    }
    int status =
        may_decline && value == Py_NotImplemented ? DECLINED : write_reduced(w, obj, value, false);
    Py_DECREF(value);
    return status;
}

int write_with_policy(Writer *w, PyObject *obj, PyObject *method) {
    PyObject *reducer =
        enter_python(w) < 0 ? NULL : PyObject_GetAttr(w->state->send_policy, method);
    return reducer ? write_with_reducer(w, obj, reducer, true) : -1;
}

/* Returns 1 and a new reference, 0 or -1. */
static int find_in_table(Writer *w, PyObject *table, PyTypeObject *type, PyObject **reducer) {
    if (PyDict_CheckExact(table)) {
        bool inert = Py_TYPE(type)->tp_hash == PyType_Type.tp_hash;
        if (!PyDict_GET_SIZE(table) || (!inert && enter_python(w) < 0)) {
            return PyErr_Occurred() ? -1 : 0;
        }
        *reducer = Py_XNewRef(dict_item_or_error(table, (PyObject *)type));
        return *reducer ? 1 : PyErr_Occurred() ? -1 : 0;
    }
    /* Any other mapping runs Python code, so it is asked once per stream about a type it lacks. */
    Plan *plan = known_plan(w, type);
    if (plan && plan->stream == w->stream) {
        return 0;
    }
    *reducer = enter_python(w) < 0 ? NULL : PyObject_GetItem(table, (PyObject *)type);
    if (*reducer || !PyErr_ExceptionMatches(PyExc_KeyError)) {
        return *reducer ? 1 : -1;
    }
    PyErr_Clear();
    if ((plan = known_plan(w, type))) {
        plan->stream = w->stream;
    }
    return 0;
}

/* As in pickle, a pickler's own table takes the place of copyreg's. */
static int write_if_registered(Writer *w, PyObject *obj) {
    PyTypeObject *type = (PyTypeObject *)Py_NewRef(Py_TYPE(obj));
    PyObject *reducer = NULL, *own = w->hooks.dispatch_table;
    int found = own ? find_in_table(w, own, type, &reducer) : 0;
    if (!found) {
        found = find_in_table(w, w->state->reducers, type, &reducer);
    }
    if (!found && !own) {
        found = find_in_table(w, w->state->copyreg_table, type, &reducer);
    }
    release(w, (PyObject *)type);
    return found > 0 ? write_with_reducer(w, obj, reducer, false) : found < 0 ? -1 : DECLINED;
}

static bool has_recipe_for_all(const Writer *w, const Plan *plan) {
    return plan->recipe &&
           (plan->recipe_scope == FOR_ALL ||
            (plan->recipe_scope == IF_PORTABLE && w->options.portable) ||
            (plan->recipe_scope == IF_STORED && w->hooks.policy.purpose == FOR_CHECKPOINT));
}

/* Returns 1, 0 or -1. An object with one reference is no marker, since nothing else binds it. */
static int has_recipe(const Writer *w, const Plan *plan, PyObject *obj) {
    if (plan->recipe_scope < IF_IT_HAS_ATTRIBUTES) {
        return has_recipe_for_all(w, plan);
    }
    DictView view;
    if (view_attributes(&view, obj) < 0) {
        return -1;
    }
    return plan->recipe_scope == IF_IT_HAS_NONE ? !view.size && w->unique != obj : view.size > 0;
}

/* The policy is asked once per stream about a type that it does not describe. */
static int write_if_described(Writer *w, PyObject *obj) {
    Plan *plan = plan_for(w, Py_TYPE(obj));
    if (!plan || plan->stream == w->stream) {
        return plan ? DECLINED : -1;
    }
    if (plan->kind == PLAN_ARRAY) {
        int status = write_canonical_array(w, obj);
        return status == DECLINED ? write_described(w, obj) : status;
    }
    int is_described = plan->kind > PLAN_REDUCER && plan->kind != PLAN_INTERNAL ? 1
                       : enter_python(w) < 0
                           ? -1
                           : truth_of(ASK_SEND(w->state, is_described, Py_TYPE(obj)));
    if (is_described) {
        return is_described < 0 ? -1 : write_described(w, obj);
    }
    if ((plan = known_plan(w, Py_TYPE(obj)))) {
        plan->stream = w->stream;
    }
    return DECLINED;
}

static NEVER_INLINE int write_after_asking(Writer *w, PyObject *obj) {
    int status = unlikely(w->canon) ? write_if_described(w, obj) : DECLINED;
    if (w->hooks.reducer_override) {
        status = write_with_reducer(w, obj, Py_NewRef(w->hooks.reducer_override), true);
    }
    if (status == DECLINED && w->hooks.policy.purpose == FOR_TASK &&
        (PyMethod_Check(obj) || PyCFunction_Check(obj))) {
        status = write_if_of_process(w, obj); /* engines have their own reducers for methods */
    }
    if (status == DECLINED && !Py_IS_TYPE(obj, &PyType_Type) && !PyFunction_Check(obj)) {
        status = write_if_registered(w, obj);
    }
    if (status != DECLINED) {
        return status;
    }
    Plan *plan = plan_for(w, Py_TYPE(obj));
    int is_asked = plan ? has_recipe(w, plan, obj) : -1;
    if (is_asked < 0) {
        return -1;
    }
    if (is_asked && plan->kind != PLAN_CLASS) {
        status =
            plan->exception && w->uses_plans ? write_exception(w, obj, plan->exception) : DECLINED;
        if (status != DECLINED || (status = write_with_recipe(w, obj, plan->recipe)) != DECLINED) {
            return status;
        }
        plan = plan_for(w, Py_TYPE(obj));
    }
    if (!plan) {
        return -1;
    }
    plan->class_index = w->canon ? -1 : memo_find(&w->memo, Py_TYPE(obj));
    bool settled = w->uses_plans && !has_recipe_for_all(w, plan) && !w->hooks.reducer_override &&
                   !w->canon && (plan->kind > LAST_DIRECT_PLAN || plan->class_index >= 0);
    plan->epoch = settled ? w->epoch : 0;
    return write_planned(w, obj, plan, plan->class_index);
}

int write_instance(Writer *w, PyObject *obj) {
    const Plan *plan = known_plan(w, Py_TYPE(obj));
    if (unlikely(!plan || plan->epoch != w->epoch)) {
        return write_after_asking(w, obj);
    }
    if (plan->kind > LAST_DIRECT_PLAN) {
        int is_asked = unlikely(plan->recipe) ? has_recipe(w, plan, obj) : 0;
        return !is_asked      ? write_planned(w, obj, plan, -1)
               : is_asked < 0 ? -1
                              : write_after_asking(w, obj);
    }
    int status = write_direct(w, obj, plan, plan->class_index, false);
    if (likely(status < DECLINED)) {
        return status;
    }
    return status == DECLINED ? write_with_own_reducer(w, obj) : write_after_asking(w, obj);
}

int write_with_class_recipe(Writer *w, PyObject *cls) {
    const Plan *plan = plan_for(w, Py_TYPE(cls));
    if (!plan) {
        return -1;
    }
    return plan->recipe ? write_with_recipe(w, cls, plan->recipe) : DECLINED;
}
