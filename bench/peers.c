/* How the network's start-up grows with the job. Two real ranks on two nodes run multiep's own
 * start-up, and each stands for half of RANKS in every exchange. Link it with libmep.a.
 *
 *   peers RANKS
 *
 * Prints the bytes that a rank receives, the milliseconds it takes without MPI's allgathers,
 * and the KiB of heap that it keeps: after start-up, and for each of 16 endpoints.
 */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/transport/ofi/ofi.h"

enum { ENDPOINTS = 16 };

static size_t exchanged;
static uint64_t waited;

static void allgather(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    char *both = mep_calloc(2, bytes);

    waited -= mep_clock_now();
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, both, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
    waited += mep_clock_now();
    for (int rank = 0; rank < self->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, both + (rank < self->size / 2 ? 0 : bytes),
               bytes);
    exchanged += (size_t)self->size * bytes;
    free(both);
}

static void *no_endpoint(void *engine, int index)
{
    (void)index;
    return engine;
}

static void ignore_port(void *endpoint, mep_net_port_t *port)
{
    (void)endpoint, (void)port;
}

static void ignore_wake(void *endpoint)
{
    (void)endpoint;
}

static size_t heap_kib(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (heap.uordblks + heap.hblkhd) >> 10;
}

int main(int argc, char **argv)
{
    static const mep_net_user_t user = {no_endpoint, ignore_port, ignore_wake, NULL, NULL};
    static mep_settings_t settings;
    mep_bootstrap_t boot = {.size = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0,
                            .allgather = allgather};
    mep_setting_message_t error;
    int real;

    if (boot.size < 2 || boot.size % 2 || !mep_settings_load(&settings, &error)) {
        fprintf(stderr, "usage: peers RANKS (an even number)\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &real);
    boot.rank = real * boot.size / 2;
    mep_provider_tune("tcp", boot.size);
    mep_provider_load(NULL);
    MPI_Barrier(MPI_COMM_WORLD);

    size_t before = heap_kib();
    uint64_t start = mep_clock_now();
    mep_ofi_result_t result =
        mep_ofi_start(&(mep_ofi_request_t){&boot, &settings, ENDPOINTS, &user, NULL});
    uint64_t took = mep_clock_now() - start - waited;
    size_t started = heap_kib();

    if (!result.ofi) {
        fprintf(stderr, "%s\n", result.reason.text);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int index = 0; index < ENDPOINTS; index++)
        result.net->connect(result.net, index, boot.size / 2 - boot.rank);
    if (real == 0)
        printf("%zu %.1f %zu %zu\n", exchanged, (double)took / (double)MEP_MS, started - before,
               (heap_kib() - started) / ENDPOINTS);
    MPI_Barrier(MPI_COMM_WORLD);
    mep_ofi_close(result.ofi);
    return MPI_Finalize();
}
