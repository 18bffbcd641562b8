/* The limits of this node, and NCCL's libfabric plug-in. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/sys/file.h"
#include "lib/sys/limits.h"
#include "tools/info/check.h"

/* What containers get by default, and too little for an MPI library with many ranks. */
enum { SMALL_SHM = 64 << 20, COMFORTABLE_MEMLOCK = 256 << 20 };

static void show_limits(mep_printer_t *printer, const mep_survey_t *survey)
{
    mep_limit_t memlock = mep_limit_raise_memlock();
    mep_limit_t files = mep_limit_read(RLIMIT_NOFILE);

    mep_printer_row(printer, "memlock");
    mep_printer_text(printer, "soft", "%s (soft)", mep_words_bytes(memlock.soft).text);
    mep_printer_text(printer, "hard", "%s (hard)", mep_words_bytes(memlock.hard).text);
    if (survey->available.nics && mep_limit_pinnable() < COMFORTABLE_MEMLOCK)
        mep_printer_problem(printer, false, "RDMA can pin little memory, so few endpoints will fit",
                            mep_survey_memlock().text);
    mep_printer_row(printer, "open files");
    mep_printer_number(printer, "soft", (double)files.soft, "(soft)");
    mep_printer_number(printer, "hard", (double)files.hard, "(hard)");
}

static void show_shm(mep_printer_t *printer)
{
    struct statvfs shm = {0};
    bool usable = statvfs("/dev/shm", &shm) == 0 && access("/dev/shm", W_OK) == 0;
    uint64_t available = usable ? (uint64_t)shm.f_bavail * shm.f_frsize : 0;

    mep_printer_row(printer, "/dev/shm");
    mep_printer_number(printer, "size_mib", (double)((uint64_t)shm.f_blocks * shm.f_frsize >> 20),
                       "MiB");
    mep_printer_number(printer, "free_mib", (double)(available >> 20), "MiB free");
    if (available <= SMALL_SHM)
        mep_printer_problem(
            printer, false,
            mep_words("/dev/shm has %s free; multiep does not use it, but the host MPI "
                      "and NCCL do",
                      mep_words_bytes(available).text)
                .text,
            "remove old files from it, or start the container with --shm-size=1g");
}

/* A child reads its parent, which Yama forbids just as it does between ranks. Returns an errno. */
static int try_reading_parent(void)
{
    static char original = 1;
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        char copy;

        _exit(process_vm_readv(getppid(), &(struct iovec){&copy, 1}, 1,
                               &(struct iovec){&original, 1}, 1, 0) == 1
                  ? 0
                  : errno);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void show_single_copy(mep_printer_t *printer)
{
    int error = try_reading_parent();

    mep_printer_row(printer, "process_vm_readv");
    mep_printer_text(printer, "status", error ? "forbidden" : "allowed");
    mep_printer_text(printer, "reason", "%s", error ? strerror(error) : "");
    if (error)
        mep_printer_problem(printer, false,
                            "process_vm_readv is forbidden; results are the same, but large "
                            "messages may be copied more slowly",
                            "start the container with --cap-add SYS_PTRACE, or set "
                            "kernel.yama.ptrace_scope=0");
}

/* NCCL takes NCCL_NET_PLUGIN as a file name, then as a suffix. */
static void *open_nccl_plugin(const char *asked)
{
    void *plugin = dlopen(asked ? asked : "libnccl-net.so", RTLD_LAZY);

    return plugin || !asked ? plugin
                            : dlopen(mep_words("libnccl-net-%s.so", asked).text, RTLD_LAZY);
}

static mep_words_t nccl_cure(void)
{
    const char *folders = "/opt/amazon/ofi-nccl/lib,/opt/amazon/ofi-nccl/lib64,"
                          "/opt/amazon/ofi-nccl/lib/x86_64-linux-gnu,/opt/aws-ofi-nccl/lib";

    for (char folder[64]; mep_words_next(&folders, folder, sizeof folder);)
        if (mep_file_exists("%s", folder))
            return mep_words("add %s to LD_LIBRARY_PATH, and set NCCL_NET_PLUGIN=ofi", folder);
    return mep_words(
        "if the job uses NCCL, install aws-ofi-nccl, add its folder to LD_LIBRARY_PATH, "
        "and set NCCL_NET_PLUGIN=ofi");
}

static void show_nccl(mep_printer_t *printer, const mep_survey_t *survey)
{
    const char *asked = getenv("NCCL_NET_PLUGIN");
    bool needed = survey->available.nics & (1U << MEP_NIC_EFA | 1U << MEP_NIC_SLINGSHOT);
    bool off = asked && mep_words_contain("none", asked);
    void *plugin = off ? NULL : open_nccl_plugin(asked && *asked ? asked : NULL);
    mep_words_t reason = mep_words("%s", plugin ? "" : off ? "NCCL_NET_PLUGIN=none" : dlerror());
    struct link_map *file = NULL;

    if (plugin && dlinfo(plugin, RTLD_DI_LINKMAP, (void *)&file) == 0 &&
        !dlsym(plugin, "fi_getinfo"))
        reason = mep_words("its plug-in does not use libfabric");
    mep_printer_row(printer, "NCCL libfabric plug-in");
    mep_printer_text(printer, "status", *reason.text ? "not found" : "found");
    mep_printer_text(printer, "path", "%s", file ? file->l_name : "");
    mep_printer_text(printer, "reason", "%s", reason.text);
    if (*reason.text && !off && (needed || (asked && *asked && !plugin)))
        mep_printer_problem(printer, false,
                            "NCCL would not find its libfabric plug-in, and would use sockets",
                            nccl_cure().text);
}

void mep_info_show_node(mep_printer_t *printer, const mep_survey_t *survey)
{
    mep_printer_section(printer, "node", "This node");
    show_limits(printer, survey);
    show_shm(printer);
    show_single_copy(printer);
    show_nccl(printer, survey);
}
