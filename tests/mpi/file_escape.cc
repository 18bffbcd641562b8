// An error handler throws out of MPI_File_open, on one rank only.
#include <mpi.h>

namespace
{
void throw_code(MPI_File *, int *code, ...)
{
    throw *code;
}

// From far down the stack too, where the frames of MPI_File_open were.
int sum_on_a_duplicate(int depth)
{
    volatile int padding[200] = {};
    int one = 1, sum = 0;
    MPI_Comm comm;

    if (depth)
        return sum_on_a_duplicate(depth - 1) + padding[0];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&comm);
    return sum;
}

bool open_throws()
{
    MPI_File file;

    try {
        MPI_File_open(MPI_COMM_SELF, "no/such/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    } catch (int) {
        return true;
    }
    return false;
}
} // namespace

int main()
{
    MPI_Errhandler handler;
    int rank, size;
    bool good = true;

    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_create_errhandler(throw_code, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    for (int depth = 0; depth < 200; depth += 20) {
        good &= rank != 0 || open_throws();
        good &= sum_on_a_duplicate(depth) == size;
    }
    MPI_Finalize();
    return !good;
}
