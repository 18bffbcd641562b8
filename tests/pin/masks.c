/* Prints the kernel's mask of each OpenMP thread, as "rank 0 thread 1: 2,3".
 *
 *   masks            that, after one message to itself
 *   masks others     also the masks of what thread 0 starts, in every way
 *   masks busy       keeps two threads busy first
 *   masks pool       also the mask by which a thread pool would size itself
 *   masks spawn      spawns two workers, which print theirs as ranks 1 and 2; all to ./printed
 */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static int rank;

static void print_mask(const char *who)
{
    cpu_set_t mask;
    char line[8192], *end = line + sprintf(line, "rank %d %s:", rank, who);

    sched_getaffinity(0, sizeof mask, &mask);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask))
            end += sprintf(end, "%c%zu", end[-1] == ':' ? ' ' : ',', cpu);
    dprintf(STDOUT_FILENO, "%s\n", line);
}

static void *print_pthread(void *who)
{
    print_mask(who);
    return NULL;
}

static int print_c11_thread(void *who)
{
    print_mask(who);
    return 0;
}

#define PRINT(who) "echo \"rank 0 " who ": $(taskset -cp $$ | sed 's/.* //')\""

static void start_others(void)
{
    pthread_t pthread;
    thrd_t thread;
    pid_t child;

    pthread_create(&pthread, NULL, print_pthread, "pthread");
    pthread_join(pthread, NULL);
    thrd_create(&thread, print_c11_thread, "thrd");
    thrd_join(thread, NULL);
    if ((child = fork()) == 0) {
        print_mask("fork");
        _exit(0);
    }
    waitpid(child, NULL, 0);
    posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", PRINT("spawn"), NULL}, environ);
    waitpid(child, NULL, 0);
    if (system(PRINT("system")) != 0 || pclose(popen(PRINT("popen"), "w")) != 0)
        exit(EXIT_FAILURE);
}

/* MPICH drops what the workers have printed once their parent has ended, so all use a file. */
static MPI_Comm spawn_or_work(char **argv)
{
    MPI_Comm others;

    if (!freopen("printed", "a", stdout))
        exit(EXIT_FAILURE);
    MPI_Comm_get_parent(&others);
    if (others == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &others,
                       MPI_ERRCODES_IGNORE);
    else
        rank++;
    return others;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int provided, echo;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv(&rank, 1, MPI_INT, rank, 0, &echo, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (strcmp(mode, "busy") == 0) {
        double end = omp_get_wtime() + 0.5;

#pragma omp parallel num_threads(2)
        while (omp_get_wtime() < end)
            continue;
    }
    if (strcmp(mode, "pool") == 0)
        print_mask("pool");

    MPI_Comm others = strcmp(mode, "spawn") == 0 ? spawn_or_work(argv) : MPI_COMM_NULL;
    /* A team of another size first, after which pins that were made by hand would be lost. */
#pragma omp parallel num_threads(1)
    sched_yield();
#pragma omp parallel
    {
        char who[32];

        snprintf(who, sizeof who, "thread %d", omp_get_thread_num());
        print_mask(who);
    }
    if (strcmp(mode, "others") == 0)
        start_others();
    if (others != MPI_COMM_NULL) {
        MPI_Barrier(others);
        MPI_Comm_disconnect(&others);
    }
    return MPI_Finalize();
}
