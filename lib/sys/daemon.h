/* The process that started this node's ranks (mpirun, its daemon, or slurmstepd), and what the
 * user told it about binding. */
#ifndef MEP_SYS_DAEMON_H
#define MEP_SYS_DAEMON_H

#include "lib/base/cpus.h"
#include "lib/sys/launch.h"

typedef enum {
    MEP_CPU_BINDING_KEPT,    /* the rank keeps the mask that it was given */
    MEP_CPU_BINDING_NONE,    /* the user asked for no binding */
    MEP_CPU_BINDING_DEFAULT, /* Open MPI bound the rank, unasked */
    MEP_CPU_BINDING_UNCLEAR  /* Open MPI bound it, and this node cannot tell if on request */
} mep_cpu_binding_t;

typedef struct {
    pid_t pid;       /* 0 if none is known, or it is outside this rank's container */
    mep_cpus_t cpus; /* empty then */
    mep_cpu_binding_t binding;
} mep_daemon_t;

/* `own` is the mask that this rank started with. */
mep_daemon_t mep_daemon_find(const mep_launch_t *job, const mep_cpus_t *own);

/* Whether a command is taskset, numactl or another that sets the mask of what it runs. */
bool mep_is_binding_tool(const char *command);

#endif
