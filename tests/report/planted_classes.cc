// As planted.c, behind two layers of wrappers.
#include <chrono>
#include <cstdlib>
#include <memory>
#include <mpi.h>
#include <thread>

namespace parallel
{
template <typename T> void all_reduce(T &value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, sizeof value, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
}

void reduce_flags(int &value)
{
    all_reduce(value);
}
} // namespace parallel

struct solver {
    int rank = 0, flags = 0;

    void even_phase()
    {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        parallel::reduce_flags(flags);
    }

    void uneven_phase()
    {
        std::this_thread::sleep_for(
            std::chrono::milliseconds(rank == 1 || std::getenv("BALANCED") ? 50 : 1));
        parallel::reduce_flags(flags);
    }
};

int main()
{
    auto state = std::make_unique<solver>();

    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &state->rank);
    for (int step = 0; step < 10; step++) {
        state->even_phase();
        state->uneven_phase();
    }
    MPI_Finalize();
}
