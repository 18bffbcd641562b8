/* Sets and lists of CPUs, by the operating system's numbers. */
#ifndef MEP_BASE_CPUS_H
#define MEP_BASE_CPUS_H

#include <sys/types.h>

#include "lib/base/assert.h"

/* The most that Linux can be configured for. */
enum { MEP_MAX_CPUS = 8192 };

/* Laid out as the kernel's affinity mask. */
typedef struct {
    uint64_t word[MEP_MAX_CPUS / 64];
} mep_cpus_t;

typedef struct {
    char text[512];
} mep_cpus_text_t;

MEP_INLINE bool mep_cpus_has(const mep_cpus_t *cpus, int cpu)
{
    MEP_ASSERT(cpu >= 0 && cpu < MEP_MAX_CPUS);
    return cpus->word[cpu / 64] >> (cpu % 64) & 1;
}

MEP_INLINE void mep_cpus_add(mep_cpus_t *cpus, int cpu)
{
    MEP_ASSERT(cpu >= 0 && cpu < MEP_MAX_CPUS);
    cpus->word[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* The lowest CPU above `cpu`, or -1. */
int mep_cpus_next(const mep_cpus_t *cpus, int cpu);

#define MEP_FOR_EACH_CPU(cpu, cpus) \
    for (int cpu = mep_cpus_next(cpus, -1); cpu >= 0; cpu = mep_cpus_next(cpus, cpu))

int mep_cpus_count(const mep_cpus_t *cpus);
int mep_cpus_count_common(const mep_cpus_t *a, const mep_cpus_t *b);
bool mep_cpus_equal(const mep_cpus_t *a, const mep_cpus_t *b);
bool mep_cpus_within(const mep_cpus_t *part, const mep_cpus_t *whole);

void mep_cpus_unite(mep_cpus_t *cpus, const mep_cpus_t *more);
void mep_cpus_intersect(mep_cpus_t *cpus, const mep_cpus_t *other);
void mep_cpus_subtract(mep_cpus_t *cpus, const mep_cpus_t *other);

/* As in "0-3,8". What does not fit is left out, and shown by "...". */
mep_cpus_text_t mep_cpus_format(const mep_cpus_t *cpus);

/* Reads that form in the order written. Returns how many CPUs it has, or -1 if it is malformed. */
int mep_cpus_parse_list(const char *text, int list[MEP_MAX_CPUS]);

/* Empty if the text is malformed or NULL. */
mep_cpus_t mep_cpus_parse(const char *text);

/* The kernel's mask of a thread; 0 is the caller. Empty if there is no such thread. */
mep_cpus_t mep_cpus_of_thread(pid_t thread);
bool mep_cpus_bind_thread(pid_t thread, const mep_cpus_t *cpus);

#endif
