#include "cpython/threads.h"

#if PRIVATE_LAYOUTS && SINCE_3_13

bool signals_may_be_pending(void) {
    const uintptr_t signals_bit = 1U << 1;
    return _Py_atomic_load_uintptr_relaxed(&PyThreadState_Get()->eval_breaker) & signals_bit;
}

#elif PRIVATE_LAYOUTS

#define Py_BUILD_CORE 1
#include <internal/pycore_runtime.h>

bool signals_may_be_pending(void) {
    return _Py_atomic_load_relaxed(&_PyRuntime.ceval.signals_pending);
}

#else

#include <time.h>

/* Only running the handlers would tell, and the writer pays for getting ready for that. */
bool signals_may_be_pending(void) {
    enum { NANOSECONDS_PER_TURN = 50 * 1000 * 1000 };
    static PER_THREAD long long last_turn;
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    long long turn = (now.tv_sec * 1000000000LL + now.tv_nsec) / NANOSECONDS_PER_TURN;
    bool is_due = turn != last_turn;
    last_turn = turn;
    return is_due;
}

#endif
