/* The plans that have been decided, by version of the type. With the GIL, all writers share one
 * cache. Without it, each takes one for itself for as long as it writes a stream. */
#include "write/plan.h"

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

static void empty(State *state, PlanCache *cache) {
    cache->generation = load_count(&state->plan_generation);
    for (int i = 0; i <= PLAN_COUNT; i++) {
        vacate(&cache->plans[i]);
    }
}

static void free_cache(State *state, PlanCache *cache) {
    if (cache) {
        empty(state, cache);
        PyMem_Free(cache);
    }
}

PlanCache *plans_acquire(State *state) {
    PlanCache *cache =
        FREE_THREADED ? swap_spare(state->plan_caches, NULL) : state->plan_caches[0].item;
    if (unlikely(!cache)) {
        if (!(cache = PyMem_Calloc(1, sizeof *cache))) {
            PyErr_NoMemory();
            return NULL;
        }
        cache->generation = load_count(&state->plan_generation);
        (void)(FREE_THREADED || swap_spare(state->plan_caches, cache));
    }
    return cache;
}

void plans_release(State *state, PlanCache *cache) {
    if (FREE_THREADED) {
        free_cache(state, swap_spare(state->plan_caches, cache));
    }
}

void plans_free(State *state) {
    for (int i = 0; i < SPARE_PLACES; i++) {
        free_cache(state, swap_shared(&state->plan_caches[i].item, NULL));
    }
}

void plans_forget(State *state) {
    raise_count(&state->plan_generation);
    if (FREE_THREADED) {
        plans_free(state); /* those in use notice the generation */
    } else if (state->plan_caches[0].item) {
        empty(state, state->plan_caches[0].item);
    }
}

int plans_traverse(State *state, visitproc visit, void *arg) {
    for (int place = 0; place < SPARE_PLACES; place++) {
        const PlanCache *cache = state->plan_caches[place].item;
        for (int i = 0; cache && i <= PLAN_COUNT; i++) {
            Py_VISIT(cache->plans[i].slots);
            Py_VISIT(cache->plans[i].recipe);
        }
    }
    return 0;
}

Plan *plan_for(Writer *w, PyTypeObject *type) {
    Plan *plans = w->plans->plans, plan = {0};
    if (FREE_THREADED && w->plans->generation != load_count(&w->state->plan_generation)) {
        empty(w->state, w->plans);
    }
    Plan *place = known_plan(w, type);
    if (place) {
        return place;
    }
    Py_INCREF(type);
    int status = enter_python(w) < 0 ? -1 : decide_plan(w->state, type, &plan);
    Py_DECREF(type);
    if (status < 0) {
        drop(plan);
        return NULL;
    }
    size_t at = plan.version ? plan.version % PLAN_COUNT : PLAN_COUNT;
    if (plan.version && plans[at].version > plans[at ^ 1].version) {
        at ^= 1;
    }
    vacate(&plans[at]);
    plans[at] = plan;
    return &plans[at];
}
