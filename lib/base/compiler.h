/* What the code asks of the compiler and the processor beyond C11. */
#ifndef MEP_BASE_COMPILER_H
#define MEP_BASE_COMPILER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MEP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define MEP_INLINE static inline __attribute__((always_inline))
#define MEP_NOINLINE __attribute__((noinline))
#define MEP_EXPORT __attribute__((visibility("default")))
#define MEP_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* On the declaration of a variable, this saves the hot path a load from the offset table. */
#define MEP_HIDDEN __attribute__((visibility("hidden")))

/* The default model calls into the dynamic linker on each access. */
#define MEP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define MEP_CACHE_LINE 64

/* Data of different writers stays this far apart: processors fetch lines in pairs. */
#define MEP_CACHE_PAIR 128

#define MEP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MEP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MEP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define MEP_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define MEP_LOAD_RELAXED(object) atomic_load_explicit(object, memory_order_relaxed)
#define MEP_STORE_RELAXED(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define MEP_ACQUIRE(object) atomic_load_explicit(object, memory_order_acquire)
#define MEP_RELEASE(object, value) atomic_store_explicit(object, value, memory_order_release)

MEP_INLINE size_t mep_align_up(size_t value, size_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/* Fetches a line for writing. On x86 the builtin would do so only under an -march option. */
MEP_INLINE void mep_cpu_will_write(const void *address)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

MEP_INLINE void mep_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

#endif
