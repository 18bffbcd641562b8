/* multiep [OPTIONS] PROGRAM: prepares one rank, and executes its program. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/settings.h"
#include "lib/pin/apply.h"
#include "lib/sys/daemon.h"
#include "tools/common/command.h"
#include "tools/launcher/detect.h"
#include "tools/launcher/options.h"
#include "tools/launcher/preload.h"

/* As in the shell. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum { HYDRA_REPLY_MS = 500 };

static mep_launch_t job;
static mep_settings_t settings;
static int exit_status = EXIT_FAILURE;

/* Hydra does not notice a rank that ends before MPI_Init, and the others would wait for ever. So
 * the job is aborted through PMI-1, its wire protocol. */
static void end_job(void)
{
    int hydra = job.launcher == MEP_LAUNCHER_HYDRA ? mep_launch_number("PMI_FD", -1) : -1;
    struct pollfd reply = {.fd = hydra, .events = POLLIN};
    char line[256];

    if (hydra >= 0 && dprintf(hydra, "cmd=init pmi_version=1 pmi_subversion=1\n") > 0 &&
        poll(&reply, 1, HYDRA_REPLY_MS) > 0 && read(hydra, line, sizeof line) > 0 &&
        dprintf(hydra, "cmd=abort exitcode=%d\n", exit_status) > 0)
        poll(&reply, 1, HYDRA_REPLY_MS);
    exit(exit_status);
}

/* Most errors are the same on every rank, so the other ranks give rank 0 time to report it once and
 * end the job. */
static _Noreturn void fail(int status, const char *message)
{
    if (job.rank > 0)
        sleep(1);
    exit_status = status;
    mep_fatal("%s", message);
}

static void fail_on_error(int status, mep_words_t error)
{
    if (*error.text)
        fail(status, error.text);
}

static _Noreturn void fail_to_run(const char *name, int cause)
{
    fail(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
         mep_words("cannot run %.300s: %s", name, strerror(cause)).text);
}

static void find_program(const char *name, char program[PATH_MAX])
{
    char here[PATH_MAX];

    /* Like mpirun, and unlike the shell, fall back on the current directory. */
    snprintf(here, sizeof here, "./%s", name);
    if (!mep_command_find(name, program) && (strchr(name, '/') || !mep_command_find(here, program)))
        fail_to_run(name, access(name, F_OK) == 0 ? EACCES : ENOENT);
}

static void run_without_library(const mep_linkage_t *linkage, const char *program)
{
    mep_words_t why;

    if (job.rank == 0)
        mep_settings_warn_unknown();
    if (linkage->kind == MEP_LINKAGE_STATIC) {
        why = mep_words(
            "%.200s has MPI linked statically, so multiep cannot carry its messages; link it "
            "with the shared MPI library",
            linkage->evidence);
    } else if (linkage->kind == MEP_LINKAGE_SHARED) {
        why = mep_words(
            "%.200s has none of the ABIs of Open MPI, MPICH and MPI 5, so multiep cannot carry the "
            "messages; build the program with one of those",
            linkage->evidence);
    } else if (job.launcher != MEP_LAUNCHER_NONE) {
        why = mep_words("no MPI was found in %.200s; if it loads one later, give --mpi=openmpi, "
                        "--mpi=mpich or --mpi=abi",
                        program);
    } else {
        mep_log_info("no MPI was found in %s, so no library is preloaded", program);
        return;
    }
    if (settings.of[MEP_SET_STRICT].number)
        fail(EXIT_FAILURE, why.text);
    if (job.rank == 0)
        mep_log_warning("%s", why.text);
}

static void choose_library(const mep_options_t *options, const char *program)
{
    mep_linkage_t linkage = {MEP_LINKAGE_SHARED, options->abi, "--mpi"};

    if (!linkage.abi)
        linkage = mep_detect_mpi(program, options->command, &job);
    if (linkage.abi)
        fail_on_error(EXIT_FAILURE, mep_preload_add(&linkage));
    else
        run_without_library(&linkage, program);
}

static void place_rank(const char *program, char *const command[])
{
    const char *why_not_pin = NULL;
    mep_setting_message_t error;

    if (mep_is_binding_tool(program) || mep_detect_word(program, command, mep_is_binding_tool))
        why_not_pin = "the command's own binding";
    else if (job.launcher == MEP_LAUNCHER_NONE &&
             mep_detect_word(program, command, mep_command_starts_ranks))
        why_not_pin = "the command's own mpirun";
    if (!mep_pin_before_exec(&settings, &job, why_not_pin, &error))
        fail(EXIT_FAILURE, error.text);
}

static void prepare_rank(const mep_options_t *options, const char *program)
{
    mep_setting_message_t error;

    if (!mep_settings_load(&settings, &error))
        fail(EXIT_FAILURE, error.text);
    mep_log_init(job.launcher ? job.rank : -1, settings.of[MEP_SET_VERBOSE].number, end_job);
    choose_library(options, program);
    place_rank(program, options->command);
}

int main(int argc, char **argv)
{
    mep_options_t options;
    char program[PATH_MAX];

    (void)argc;
    job = mep_launch_find();
    mep_log_init(-1, 0, end_job);
    fail_on_error(MEP_EXIT_USAGE, mep_options_parse(argv, &options));
    find_program(options.command[0], program);
    if (!mep_settings_say_off())
        prepare_rank(&options, program);
    execvp(program, options.command);
    fail_to_run(program, errno);
}
