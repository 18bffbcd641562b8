/* What the job's launcher tells a process through its environment, before MPI has started. */
#ifndef MEP_SYS_LAUNCH_H
#define MEP_SYS_LAUNCH_H

#include <stdbool.h>

typedef enum {
    MEP_LAUNCHER_NONE,
    MEP_LAUNCHER_OPENMPI,
    MEP_LAUNCHER_HYDRA, /* MPICH, Intel MPI and MVAPICH */
    MEP_LAUNCHER_PALS,  /* Cray */
    MEP_LAUNCHER_SLURM,
    MEP_LAUNCHER_OTHER /* one that gives a rank, but not the ranks of this node */
} mep_launcher_t;

typedef struct {
    mep_launcher_t launcher;
    const char *rank_variable; /* set in the ranks, and not in the process that starts them */
    int rank;
    int local_rank;
    int local_ranks; /* 0 if the launcher does not say */
} mep_launch_t;

/* The job as its innermost launcher describes it. */
mep_launch_t mep_launch_find(void);

/* Whether the process is a rank. Slurm's only task is not: it may be an allocation's shell. */
bool mep_launch_is_parallel(const mep_launch_t *job);

/* Whether all ranks are on this node. True only if that is certain. */
bool mep_launch_is_one_node(void);

/* The value of a variable that holds a whole number, or else `otherwise`. */
int mep_launch_number(const char *variable, int otherwise);

#endif
