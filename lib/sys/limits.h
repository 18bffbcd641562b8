/* The resource limits of this process. UINT64_MAX is unlimited. */
#ifndef MEP_SYS_LIMITS_H
#define MEP_SYS_LIMITS_H

#include <stdint.h>
#include <sys/resource.h>

typedef struct {
    uint64_t soft, hard;
} mep_limit_t;

/* `resource` is one of the RLIMIT_ constants. */
mep_limit_t mep_limit_read(int resource);

/* Raises the soft limit to the hard one, and returns the limits that the process started with. */
mep_limit_t mep_limit_raise_memlock(void);

/* Raises the soft limit only as far as needed: select() cannot watch high descriptors. */
void mep_limit_raise_files(uint64_t wanted);

/* How much the process may pin: the hard limit, which does not bind one with CAP_IPC_LOCK. */
uint64_t mep_limit_pinnable(void);

/* How much it has pinned. */
uint64_t mep_limit_pinned(void);

#endif
