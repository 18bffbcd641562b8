#include "interpose/process/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/process/exchange.h"
#include "lib/base/log.h"

mep_mpi_job_t mep_job;

static void allgather(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    (void)self;
    mep_exchange_allgather(mine, all, (int)bytes, mep_job.world);
}

static void gather(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    (void)self;
    HOST(Gather)(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, 0, mep_job.world);
}

void mep_job_connect(void)
{
    HOST(Comm_dup)(MPI_COMM_WORLD, &mep_job.world);
    HOST(Comm_set_errhandler)(mep_job.world, MPI_ERRORS_ARE_FATAL);
    mep_job.bootstrap = (mep_bootstrap_t){mep_job.rank, mep_job.size, allgather, gather, NULL};
}

void mep_job_fail(void)
{
    mep_exchange_barrier();
    HOST(Finalize)();
    exit(EXIT_FAILURE);
}

void mep_job_fall_back(int reporter, const char *format, ...)
{
    char text[2 * MEP_SETTING_MESSAGE_BYTES];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (mep_job.rank == reporter && mep_job.strict)
        mep_log_error("MULTIEP_STRICT=1 forbids this fallback: %s", text);
    else if (mep_job.rank == reporter)
        mep_log_warning("%s", text);
    if (mep_job.strict)
        mep_job_fail();
}

int mep_raise(MPI_Comm comm, int error)
{
    HOST(Comm_call_errhandler)(comm, error);
    return error;
}
