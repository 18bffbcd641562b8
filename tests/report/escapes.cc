/* escapes throw|longjmp CALLBACK...: leaves an MPI call from inside each callback, and goes on.
 *
 * Each time, rank 1 then keeps rank 0 waiting for 0.1 s in a receive, and as long in a barrier.
 */
#include <csetjmp>
#include <cstring>
#include <mpi.h>
#include <unistd.h>

static int rank;
static bool throws, armed;
static std::jmp_buf landing;

static void escape()
{
    if (!armed)
        return;
    armed = false;
    if (throws)
        throw 1;
    std::longjmp(landing, 1);
}

static void on_error(MPI_Comm *, int *, ...)
{
    escape();
}

static int on_copy(MPI_Comm, int, void *, void *, void *, int *flag)
{
    *flag = 0;
    escape();
    return MPI_SUCCESS;
}

static int on_delete(MPI_Comm, int, void *, void *)
{
    escape();
    return MPI_SUCCESS;
}

static void on_reduce(void *, void *, int *, MPI_Datatype *)
{
    escape();
}

static void truncate_message(MPI_Comm comm)
{
    int values[2] = {};

    if (rank == 0)
        MPI_Recv(values, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    else
        MPI_Send(values, 2, MPI_INT, 0, 0, comm);
}

static MPI_Comm with_attribute()
{
    MPI_Comm comm;
    int key;

    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_create_keyval(on_copy, on_delete, &key, nullptr);
    MPI_Comm_set_attr(comm, key, nullptr);
    return comm;
}

static void copy_attribute(MPI_Comm comm)
{
    MPI_Comm_dup(with_attribute(), &comm);
}

static void delete_attribute(MPI_Comm comm)
{
    comm = with_attribute();
    MPI_Comm_free(&comm);
}

/* Only the root applies the operation, so only the other rank sees this call to its end. */
static void reduce(MPI_Comm comm)
{
    MPI_Op operation;
    int result;

    MPI_Op_create(on_reduce, 1, &operation);
    MPI_Reduce(&rank, &result, 1, MPI_INT, operation, 0, comm);
}

static void attempt(void (*call)(MPI_Comm), MPI_Comm comm)
{
    armed = true;
    if (setjmp(landing))
        return;
    try {
        call(comm);
    } catch (int) {
        return;
    }
}

/* As in late.h. */
static void hold_back_rank_1(MPI_Comm comm)
{
    if (rank == 0) {
        MPI_Send(nullptr, 0, MPI_CHAR, 1, 0, comm);
    } else {
        MPI_Recv(nullptr, 0, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
        usleep(100000);
    }
}

/* From deeper in the stack than the call that was left, and over the remains of its frames. */
__attribute__((noinline)) static int go_on(MPI_Comm comm)
{
    char litter[1 << 16];
    MPI_Comm fresh;
    int sum = 0, one = 1;

    std::memset(litter, 0x5a, sizeof litter);
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    hold_back_rank_1(fresh);
    if (rank == 0)
        MPI_Recv(litter, 1, MPI_CHAR, 1, 0, fresh, MPI_STATUS_IGNORE);
    else
        MPI_Send(litter, 1, MPI_CHAR, 0, 0, fresh);
    hold_back_rank_1(fresh);
    MPI_Barrier(fresh);
    for (int i = 0; i < 40; i++)
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&fresh);
    return sum;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*call)(MPI_Comm);
    } calls[] = {{"error", truncate_message},
                 {"copy", copy_attribute},
                 {"delete", delete_attribute},
                 {"operation", reduce}};
    MPI_Errhandler handler;
    MPI_Comm comm;
    bool good = true;

    MPI_Init(&argc, &argv);
    throws = std::strcmp(argv[1], "throw") == 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    for (int i = 2; i < argc; i++) {
        for (const auto &each : calls)
            if (std::strcmp(argv[i], each.name) == 0)
                attempt(each.call, comm);
        good &= rank != 0 || !armed;
        good &= go_on(comm) == 2;
    }
    /* Shutdown must not find the call's frames either. */
    attempt(truncate_message, comm);
    return MPI_Finalize() || !good;
}
