/* Like cost.c, but through MPI's calls: one rank sends to itself on each communicator in turn,
 * and then with each of many datatypes. */
#include <stdatomic.h>

#include "tests/mpi/check.h"

enum { MOST_COMMS = 1000, MOST_TYPES = 100000, MESSAGES = 20000 };

static MPI_Comm comms[MOST_COMMS];
static MPI_Datatype types[MOST_TYPES];
static int many, type_count;

static void send_messages(void)
{
    for (int sent = 0; sent < MESSAGES; sent++) {
        MPI_Comm comm = comms[sent % many];
        MPI_Datatype type = type_count ? types[sent * 7919 % type_count] : MPI_INT;
        MPI_Request request;
        int received = -1;

        MPI_Irecv(&received, 1, MPI_INT, 0, 0, comm, &request);
        MPI_Send(&sent, 1, type, 0, 0, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(received, sent);
    }
}

static void counted(void)
{
    send_messages();
    atomic_signal_fence(memory_order_seq_cst);
}

static void measure(const char *name, int count)
{
    void (*volatile run)(void) = counted;

    send_messages();
    run();
    printf("%s %d %d\n", name, count, MESSAGES);
}

static void measure_comms(int count)
{
    while (many < count)
        MPI_Comm_dup(WORLD, &comms[many++]);
    measure("communicators", count);
}

static void measure_types(int count)
{
    for (; type_count < count; type_count++) {
        MPI_Type_dup(MPI_INT, &types[type_count]);
        MPI_Sendrecv_replace(&count, 1, types[type_count], 0, 0, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    measure("datatypes", count);
}

int main(void)
{
    check_init(MPI_THREAD_MULTIPLE);
    measure_comms(1);
    measure_comms(30);
    measure_comms(MOST_COMMS);
    measure_types(1);
    measure_types(20000);
    measure_types(MOST_TYPES);
    while (many)
        MPI_Comm_free(&comms[--many]);
    return MPI_Finalize();
}
