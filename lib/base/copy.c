#include "lib/base/copy.h"

#if defined(__x86_64__)

#include <immintrin.h>

/* Between these sizes glibc uses `rep movsb`, which on AMD processors is four times slower when
 * source and destination are aligned differently, as a ring's payload and a buffer are. */
enum { LOOP_FROM = 2048, LOOP_UP_TO = 256 << 10, LINE = MEP_CACHE_LINE };

/* Whole lines of the destination get aligned stores; the ragged ends get ordinary ones. */
__attribute__((target("avx2"))) MEP_INLINE void copy_lines(char *to, const char *from, size_t bytes,
                                                           bool nontemporal)
{
    size_t done = -(uintptr_t)to % LINE;

    MEP_ASSERT(bytes >= LINE);
    if (done)
        memcpy(to, from, done);
    for (; done + LINE <= bytes; done += LINE) {
        __m256i low = _mm256_loadu_si256((const void *)(from + done));
        __m256i high = _mm256_loadu_si256((const void *)(from + done + LINE / 2));
        __m256i *line = (void *)(to + done);

        if (nontemporal) {
            _mm256_stream_si256(line, low);
            _mm256_stream_si256(line + 1, high);
        } else {
            _mm256_store_si256(line, low);
            _mm256_store_si256(line + 1, high);
        }
    }
    if (done < bytes)
        memcpy(to + done, from + done, bytes - done);
}

__attribute__((target("avx2"))) static void copy_cached(void *to, const void *from, size_t bytes)
{
    copy_lines(to, from, bytes, false);
}

__attribute__((target("avx2"))) void mep_copy_nontemporal_unfenced(void *to, const void *from,
                                                                   size_t bytes)
{
    copy_lines(to, from, bytes, true);
}

void mep_copy_fence(void)
{
    _mm_sfence();
}

bool mep_copy_has_nontemporal(void)
{
    return __builtin_cpu_supports("avx2");
}

void mep_copy_long(void *to, const void *from, size_t bytes)
{
    if (bytes >= LOOP_FROM && bytes <= LOOP_UP_TO && __builtin_cpu_supports("avx2"))
        copy_cached(to, from, bytes);
    else if (mep_copy_is_huge(bytes))
        mep_copy_nontemporal(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

#else

bool mep_copy_has_nontemporal(void)
{
    return false;
}

void mep_copy_nontemporal_unfenced(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void mep_copy_fence(void)
{
}

void mep_copy_long(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

#endif

void mep_copy_nontemporal(void *to, const void *from, size_t bytes)
{
    if (bytes < MEP_CACHE_LINE) {
        mep_copy(to, from, bytes);
        return;
    }
    mep_copy_nontemporal_unfenced(to, from, bytes);
    mep_copy_fence();
}
