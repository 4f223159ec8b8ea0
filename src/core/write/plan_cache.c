/* The plans that have been decided, by version of the type. */
#include "write/plan.h"

/* A last slot holds the plan of a type that has no version. */
int plans_init(State *state) {
    state->plans = PyMem_Calloc(PLAN_COUNT + 1, sizeof(Plan));
    if (!state->plans) {
        PyErr_NoMemory();
        return -1;
    }
    return 0;
}

static void drop(Plan plan) {
    Py_XDECREF(plan.slots);
    Py_XDECREF(plan.recipe);
}

static void vacate(Plan *plan) {
    while (plan->version || plan->slots || plan->recipe) {
        Plan old = *plan;
        *plan = (Plan){0};
        drop(old);
    }
}

void plans_forget(State *state) {
    for (int i = 0; state->plans && i <= PLAN_COUNT; i++) {
        vacate(&state->plans[i]);
    }
}

int plans_traverse(State *state, visitproc visit, void *arg) {
    for (int i = 0; state->plans && i <= PLAN_COUNT; i++) {
        Py_VISIT(state->plans[i].slots);
        Py_VISIT(state->plans[i].recipe);
    }
    return 0;
}

Plan *plan_for(Writer *w, PyTypeObject *type) {
    State *state = w->state;
    Plan *place = known_plan(state, type), plan = {0};
    if (place) {
        return place;
    }
    Py_INCREF(type);
    int status = enter_python(w) < 0 ? -1 : decide_plan(state, type, &plan);
    Py_DECREF(type);
    if (status < 0) {
        drop(plan);
        return NULL;
    }
    size_t at = plan.version ? plan.version % PLAN_COUNT : PLAN_COUNT;
    if (plan.version && state->plans[at].version > state->plans[at ^ 1].version) {
        at ^= 1;
    }
    place = &state->plans[at];
    vacate(place);
    *place = plan;
    return place;
}
