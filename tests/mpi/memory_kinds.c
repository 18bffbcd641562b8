/* In a job with GPU buffers, only a communicator whose members all deny them is carried. */
#include "tests/mpi/routes.h"

static MPI_Info asserting(const char *kinds)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", kinds);
    return info;
}

static MPI_Comm duplicate(const char *kinds, bool is_carried)
{
    MPI_Info info = asserting(kinds);
    MPI_Comm comm;

    MPI_Comm_dup_with_info(WORLD, info, &comm);
    MPI_Info_free(&info);
    CHECK_EQ(endpoint_to(comm, peer, 0) >= 0, is_carried);
    check_ring(comm, 0);
    return comm;
}

static void only_the_hosts_memory_is_carried(void)
{
    MPI_Comm comms[] = {duplicate("system", true), duplicate("mpi:alloc_mem,system", true),
                        duplicate("system,cuda:device", false),
                        duplicate(leads ? "system" : "rocm", false), MPI_COMM_NULL};

    MPI_Comm_dup(comms[0], &comms[4]);
    CHECK_EQ(endpoint_to(comms[4], peer, 0), -1);
    CHECK_EQ(endpoint_to(WORLD, peer, 0), -1);
    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Comm_free(&comms[i]);
}

static void widened_later(void)
{
    MPI_Comm_set_info(duplicate("system", true), asserting("system,cuda"));
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(only_the_hosts_memory_is_carried), ONLY_BY_NAME(widened_later))
