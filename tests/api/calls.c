/* The functions of multiep.h. */
#include <multiep.h>
#include <omp.h>
#include <pthread.h>

#include "tests/mpi/check.h"

enum { THREADS = 3, ROUNDS = 20 };

static int endpoint_of(MPI_Comm comm, int tag)
{
    int endpoint = -2;

    CHECK_EQ(multiep_comm_route(comm, 0, tag, &endpoint, NULL, NULL), MPI_SUCCESS);
    return endpoint;
}

static void talk(MPI_Comm comm, int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int sum = thread;

        check_ring(comm, 1000 * thread + round);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(sum, thread * ranks);
    }
}

static void comm_per_thread(void)
{
    MPI_Comm comms[THREADS];
    int relation;

    CHECK_EQ(multiep_comms_create(WORLD, THREADS, comms), MPI_SUCCESS);
#pragma omp parallel num_threads(THREADS)
    talk(comms[omp_get_thread_num()], omp_get_thread_num());
    for (int thread = 0; thread < THREADS; thread++) {
        MPI_Comm_compare(WORLD, comms[thread], &relation);
        CHECK_EQ(relation, MPI_CONGRUENT);
    }
    MPI_Comm_free(&comms[1]);
    CHECK_EQ(multiep_comms_free(THREADS, comms), MPI_SUCCESS);
    for (int thread = 0; thread < THREADS; thread++)
        CHECK(comms[thread] == MPI_COMM_NULL);
    CHECK_EQ(multiep_comms_create(WORLD, 0, NULL), MPI_SUCCESS);
}

/* Whatever the load on the endpoints, and for a second set too. */
static void own_endpoints(void)
{
    MPI_Comm first[THREADS], second[THREADS];
    int endpoints = number_from_environment("MULTIEP_ENDPOINTS", THREADS);

    multiep_comms_create(WORLD, THREADS, first);
    multiep_comms_create(first[1], THREADS, second);
    for (int thread = 0; thread < THREADS; thread++) {
        CHECK_EQ(endpoint_of(first[thread], 7), thread % endpoints);
        CHECK_EQ(endpoint_of(second[thread], 8), thread % endpoints);
    }
    multiep_comms_free(THREADS, second);
    multiep_comms_free(THREADS, first);
}

static void asking_does_not_bind(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    CHECK(endpoint_of(comm, 0) != 5);
    hint(comm, "thread_id", "5");
    CHECK_EQ(endpoint_of(comm, 0), 5);
    MPI_Comm_free(&comm);
}

static void intercommunicator_is_the_hosts(void)
{
    MPI_Comm inter = between_halves(), made;
    const char *transport, *provider;
    int endpoint;

    CHECK_EQ(multiep_comm_route(inter, 0, 0, &endpoint, &transport, &provider), MPI_SUCCESS);
    CHECK(endpoint == -1 && !strcmp(transport, "host") && !strcmp(provider, "none"));
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    CHECK_CLASS(multiep_comms_create(inter, 1, &made), MPI_ERR_COMM);
    MPI_Comm_free(&inter);
}

/* Prints the way of a message and sends it, so that the case can compare that with the report. */
static void print_route(void)
{
    enum { TAG = 6 };
    const char *transport, *provider;
    int endpoint;

    multiep_comm_route(WORLD, peer, TAG, &endpoint, &transport, &provider);
    if (rank == 0) {
        printf("version %s\nroute %d %s %s\n", multiep_version(), endpoint, transport, provider);
        send_int(1, peer, TAG, WORLD);
    } else if (peer == 0) {
        CHECK_EQ(receive_int(0, TAG, WORLD), 1);
    }
}

static void *numbered_thread(void *number)
{
    int id = *(int *)number;

    multiep_set_thread_id(id);
    CHECK_EQ(endpoint_of(WORLD, 0), id);
    talk(WORLD, id);
    return NULL;
}

static void pthreads_share_world(void)
{
    pthread_t threads[THREADS];
    int ids[THREADS];

    for (int i = 0; i < THREADS; i++) {
        ids[i] = (i + rank) % THREADS;
        CHECK_EQ(pthread_create(&threads[i], NULL, numbered_thread, &ids[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void id_overrides_openmp(void)
{
#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num(), id = THREADS - 1 - thread;

        numbered_thread(&id);
        multiep_set_thread_id(-1);
        CHECK_EQ(endpoint_of(WORLD, 0), thread);
    }
}

static void id_too_large(void)
{
    multiep_set_thread_id(5000);
    check_ring(WORLD, 0);
}

static void bad_arguments(void)
{
    MPI_Comm comms[THREADS] = {WORLD};

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(multiep_comms_create(WORLD, 1 + (rank == 1), comms), MPI_ERR_ARG);
    CHECK(comms[0] == MPI_COMM_NULL);
    CHECK_CLASS(multiep_comms_create(WORLD, -1, comms), MPI_ERR_ARG);
    CHECK_CLASS(multiep_comms_create(WORLD, 1, rank == 1 ? NULL : comms), MPI_ERR_ARG);
    CHECK_CLASS(multiep_comms_create(MPI_COMM_NULL, 1, comms), MPI_ERR_COMM);
    CHECK_CLASS(multiep_comms_free(1, NULL), MPI_ERR_ARG);
    CHECK_CLASS(multiep_comm_route(MPI_COMM_NULL, 0, 0, NULL, NULL, NULL), MPI_ERR_COMM);
    CHECK_CLASS(multiep_comm_route(WORLD, ranks, 0, NULL, NULL, NULL), MPI_ERR_RANK);
    CHECK_CLASS(multiep_comm_route(WORLD, 0, MPI_ANY_TAG, NULL, NULL, NULL), MPI_ERR_TAG);
    check_ring(WORLD, 0);
}

/* MPICH has about 2,000. */
static void host_runs_out(void)
{
    static MPI_Comm comms[3000];

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(multiep_comms_create(WORLD, LENGTH(comms), comms) != MPI_SUCCESS);
    for (int i = 0; i < LENGTH(comms); i++)
        CHECK(comms[i] == MPI_COMM_NULL);
    comm_per_thread();
}

static void after_finalize(void)
{
    MPI_Finalize();
    endpoint_of(WORLD, 0);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(comm_per_thread), NAMED(own_endpoints),
           NAMED(asking_does_not_bind), ONLY_BY_NAME(intercommunicator_is_the_hosts),
           ONLY_BY_NAME(print_route), ONLY_BY_NAME(pthreads_share_world),
           ONLY_BY_NAME(id_overrides_openmp), ONLY_BY_NAME(id_too_large),
           ONLY_BY_NAME(bad_arguments), ONLY_BY_NAME(host_runs_out), ONLY_BY_NAME(after_finalize))
