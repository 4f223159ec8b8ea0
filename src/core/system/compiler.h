/* Hints to the compiler. */
#ifndef FARPICKLE_COMPILER_H
#define FARPICKLE_COMPILER_H

#if defined(__GNUC__)
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define THREAD_LOCAL _Thread_local
#define prefetch(address) __builtin_prefetch(address)
#else
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define ALWAYS_INLINE __forceinline
#define NEVER_INLINE __declspec(noinline)
#define THREAD_LOCAL __declspec(thread)
#define prefetch(address) ((void)0)
#endif

#endif
