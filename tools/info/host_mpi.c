#include "tools/info/host_mpi.h"

#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/hostmpi/steer.h"
#include "lib/sys/file.h"

/* Open MPI's handles are addresses and MPICH's are ints. Either is passed in one register. */
typedef uintptr_t handle_t;
enum { MPICH_COMM_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d, FINALIZE_SECONDS = 5 };

static struct {
    int (*init)(int *argc, char ***argv);
    int (*finalize)(void);
    int (*rank)(handle_t comm, int *rank);
    int (*size)(handle_t comm, int *size);
    int (*barrier)(handle_t comm);
    int (*allgather)(const void *, int, handle_t, void *, int, handle_t, handle_t comm);
    int (*gather)(const void *, int, handle_t, void *, int, handle_t, int root, handle_t comm);
    int (*send)(const void *, int, handle_t, int dest, int tag, handle_t comm);
    int (*recv)(void *, int, handle_t, int source, int tag, handle_t comm, void *status);
    handle_t world, byte;
} mpi;

static mep_words_t timeout_message;
static volatile sig_atomic_t timeout_status;

static void exit_on_timeout(int signal_number)
{
    (void)signal_number;
    _exit(write(STDERR_FILENO, timeout_message.text, strlen(timeout_message.text)) < 0 ||
          timeout_status);
}

static void set_deadline(int seconds, int status, mep_words_t message)
{
    timeout_message = message;
    timeout_status = status;
    signal(SIGALRM, exit_on_timeout);
    alarm((unsigned)seconds);
}

/* The library beside the launcher's daemon is the one that speaks its protocol. */
static void *open_library(const char *sonames)
{
    char daemon[PATH_MAX] = "";
    char soname[32];
    void *library = NULL;

    if (!realpath(mep_words("/proc/%d/exe", getppid()).text, daemon))
        *daemon = '\0';

    const char *bin = dirname(daemon);
    for (const char *rest = sonames; !library && mep_words_next(&rest, soname, sizeof soname);)
        if (mep_file_exists("%s/../lib/%s", bin, soname))
            library = dlopen(mep_words("%s/../lib/%s", bin, soname).text, RTLD_LAZY | RTLD_GLOBAL);
    for (const char *rest = sonames; !library && mep_words_next(&rest, soname, sizeof soname);)
        library = dlopen(soname, RTLD_LAZY | RTLD_GLOBAL);
    return library;
}

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);

    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

/* PMIx suggests Open MPI, and PMI an MPICH. Launchers such as srun can start either. */
static void *load(const mep_launch_t *job)
{
    const char *openmpi = "libmpi.so.40";
    const char *mpich = "libmpi.so.12,libmpich.so.12,libmpi_cray.so.12";
    bool pmix = job->launcher != MEP_LAUNCHER_HYDRA && getenv("PMIX_RANK");
    void *library = open_library(job->launcher == MEP_LAUNCHER_OPENMPI || pmix ? openmpi : mpich);

    if (!library && job->launcher != MEP_LAUNCHER_OPENMPI && job->launcher != MEP_LAUNCHER_HYDRA)
        library = open_library(pmix ? mpich : openmpi);
    if (!library || !find(library, "PMPI_Init", (void *)&mpi.init) ||
        !find(library, "PMPI_Finalize", (void *)&mpi.finalize) ||
        !find(library, "PMPI_Comm_rank", (void *)&mpi.rank) ||
        !find(library, "PMPI_Comm_size", (void *)&mpi.size) ||
        !find(library, "PMPI_Barrier", (void *)&mpi.barrier) ||
        !find(library, "PMPI_Allgather", (void *)&mpi.allgather) ||
        !find(library, "PMPI_Send", (void *)&mpi.send) ||
        !find(library, "PMPI_Recv", (void *)&mpi.recv) ||
        !find(library, "PMPI_Gather", (void *)&mpi.gather))
        return NULL;
    mpi.world = (handle_t)dlsym(library, "ompi_mpi_comm_world");
    mpi.byte = mpi.world ? (handle_t)dlsym(library, "ompi_mpi_byte") : MPICH_BYTE;
    mpi.world = mpi.world ? mpi.world : MPICH_COMM_WORLD;
    return library;
}

static void allgather(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    (void)self;
    mpi.allgather(mine, (int)bytes, mpi.byte, all, (int)bytes, mpi.byte, mpi.world);
}

static void gather(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    (void)self;
    mpi.gather(mine, (int)bytes, mpi.byte, all, (int)bytes, mpi.byte, 0, mpi.world);
}

void mep_host_mpi_transfer(int peer, void *data, int bytes, bool sends)
{
    uint64_t status[8];

    if (sends)
        mpi.send(data, bytes, mpi.byte, peer, 0, mpi.world);
    else
        mpi.recv(data, bytes, mpi.byte, peer, 0, mpi.world, status);
}

mep_words_t mep_host_mpi_start(const mep_launch_t *job, const mep_settings_t *settings,
                               mep_bootstrap_t *bootstrap)
{
    int seconds = settings->of[MEP_SET_CONNECT_TIMEOUT].number;
    void *library = load(job);

    if (!library)
        return mep_words("the launcher's MPI library cannot be loaded (%s); add its folder to "
                         "LD_LIBRARY_PATH",
                         dlerror());

    mep_words_t error = mep_steer_host(settings, dlsym(library, "PMPI_Initialized"));
    if (*error.text)
        return error;
    set_deadline(seconds, EXIT_FAILURE,
                 mep_words("multiep: error: the MPI library has not connected the ranks after %d s "
                           "(MULTIEP_CONNECT_TIMEOUT). Check for a firewall, or name an interface "
                           "that the hosts share in MULTIEP_IFACE\n",
                           seconds));
    mpi.init(NULL, NULL);
    *bootstrap = (mep_bootstrap_t){.allgather = allgather, .gather = gather};
    mpi.rank(mpi.world, &bootstrap->rank);
    mpi.size(mpi.world, &bootstrap->size);
    mpi.barrier(mpi.world);
    alarm(0);
    return error;
}

/* MPICH 4.0 over tcp often hangs in MPI_Finalize. */
void mep_host_mpi_finish(int status)
{
    mpi.barrier(mpi.world);
    set_deadline(FINALIZE_SECONDS, status, (mep_words_t){""});
    mpi.finalize();
    alarm(0);
}
