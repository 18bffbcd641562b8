/* What this rank knows about the job. Fixed at start-up. */
#ifndef MEP_INTERPOSE_PROCESS_JOB_H
#define MEP_INTERPOSE_PROCESS_JOB_H

#include "interpose/abi/host.h"
#include "lib/spread/spreader.h"

typedef struct {
    mep_map_t map;    /* the one in force: never auto */
    bool spreads;     /* it was auto, so threads on one communicator get endpoints by themselves */
    bool carrying;    /* else the MPI library gets every message, for `why_not_carrying` */
    bool tracking;    /* new communicators are adopted */
    int shadow_count; /* of each communicator: 0 except under the thread mapping */
    int tag_limit;
    int rank, size;
    bool threaded;          /* some rank has MPI_THREAD_MULTIPLE */
    bool mixed_levels;      /* and some other has not */
    bool has_threads;       /* every rank can start ours */
    bool has_stepped_aside; /* and has said why */
    bool network_is_short;  /* it allows fewer endpoints than were wanted */
    bool spares_world;      /* the network is not for MPI_COMM_WORLD */
    bool strict;
    bool reporting;
    bool spawned;         /* by another job, whose report and notes it must not mix with */
    bool has_gpu_buffers; /* so only communicators that deny them are carried */
    const char *why_not_carrying;
    const char *provider_to_try; /* if threads are left to the MPI library on a fast NIC */
    MPI_Comm world;              /* a private duplicate */
    mep_bootstrap_t bootstrap;
    mep_engine_t engine; /* open unless the map is off */
    mep_spreader_t spreader;
    mep_settings_t settings;
} mep_mpi_job_t;

extern MEP_HIDDEN mep_mpi_job_t mep_job;

static inline bool mep_job_reaches_all_ranks(void)
{
    return (mep_job.engine.fabric.net && !mep_job.spares_world) ||
           mep_job.engine.fabric.segment.share.nodes == 1;
}

/* Makes `world` and `bootstrap`. Collective. */
void mep_job_connect(void);

/* Ends the job with a failure status. Collective, so that no rank's last words are cut off. */
_Noreturn void mep_job_fail(void);

/* Collective. Rank `reporter` warns; under MULTIEP_STRICT=1 that is an error, and the job ends. */
void mep_job_fall_back(int reporter, const char *format, ...) MEP_PRINTF(2, 3);

/* Calls the communicator's error handler, and returns `error`. */
int mep_raise(MPI_Comm comm, int error);

#endif
