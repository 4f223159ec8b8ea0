/* The one part of compat.h that needs the interpreter's runtime state. */
#include "compat.h"

#if !SINCE_3_13
#define Py_BUILD_CORE 1
#include <internal/pycore_runtime.h>
#endif

bool signals_are_pending(void) {
#if SINCE_3_13
    const uintptr_t signals_bit = 1U << 1;
    return _Py_atomic_load_uintptr_relaxed(&PyThreadState_Get()->eval_breaker) & signals_bit;
#else
    return _Py_atomic_load_relaxed(&_PyRuntime.ceval.signals_pending);
#endif
}
