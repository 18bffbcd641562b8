#include "lib/sys/daemon.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/sys/file.h"

enum { TEXT_BYTES = 1 << 20 };

static const char *const binding_tools[] = {"taskset", "numactl", "hwloc-bind", "likwid-pin", NULL};

static const char *const mpiruns[] = {"mpirun", "mpiexec", "orterun", "prterun", "prun", NULL};

/* How the names begin of the processes that start all ranks of a node. */
static const char *const daemons[] = {"mpirun", "mpiexec",   "orte",       "prte",     "hydra_",
                                      "pals",   "pmi_proxy", "slurmstepd", "mpispawn", NULL};

/* Parts of the options that choose Open MPI's binding, or name a file that may do so. */
static const char *const binding_options[] = {
    "bind-to",        "map-by",         "cpu-set",  "cpu-list", "cpus-per", "rankfile",
    "binding_policy", "mapping_policy", "cpu_list", "--app",    "--tune",   NULL};

/* Open MPI 4 passes those options on in these, and Open MPI 5 reads them. */
static const char *const binding_parameters[] = {"hwloc_base_binding_policy",
                                                 "hwloc_default_binding_policy",
                                                 "hwloc_base_bind_to_core",
                                                 "hwloc_base_bind_to_socket",
                                                 "hwloc_base_cpu_set",
                                                 "hwloc_base_cpu_list",
                                                 "hwloc_default_cpu_list",
                                                 "rmaps_base_mapping_policy",
                                                 "rmaps_default_mapping_policy",
                                                 "rmaps_base_cpus_per_proc",
                                                 "rmaps_base_cpus_per_rank",
                                                 "rmaps_rank_file_path",
                                                 "orte_rankfile",
                                                 NULL};

/* What the user asked of mpirun, as far as it is known. */
typedef struct {
    bool chose_binding, chose_none;
    bool saw_command_line;
} binding_request_t;

static bool contains_any(const char *text, const char *const parts[])
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

bool mep_is_binding_tool(const char *command)
{
    const char *const *tool = binding_tools;

    while (*tool && strcmp(basename(command), *tool) != 0)
        tool++;
    return *tool;
}

static bool has_variable(pid_t pid, const char *variable, char *text)
{
    size_t length = mep_file_read(text, TEXT_BYTES, "/proc/%d/environ", pid);

    for (const char *entry = text; entry < text + length; entry += strlen(entry) + 1)
        if (strncmp(entry, variable, strlen(variable)) == 0 && entry[strlen(variable)] == '=')
            return true;
    return false;
}

/* Wrapper scripts and container runtimes stand between a rank and its daemon, and have the rank's
 * mask. A runtime's process may lack the rank's variables, so only its name gives it away. */
static bool is_daemon(pid_t pid, const mep_launch_t *job, char *text)
{
    mep_line_t name = mep_file_line("/proc/%d/comm", pid);
    const char *const *known = daemons;

    while (*known && strncmp(name.text, *known, strlen(*known)) != 0)
        known++;
    return *known && !has_variable(pid, job->rank_variable, text);
}

static bool runs_binding_tool(const char *word)
{
    char script[16384];

    return mep_is_binding_tool(word) ||
           (mep_file_read(script, sizeof script, "%s", word) && strncmp(script, "#!", 2) == 0 &&
            contains_any(script, binding_tools));
}

static void note_choice(binding_request_t *request, const char *option, const char *value)
{
    request->chose_binding = true;
    request->chose_none |= strstr(option, "bind") && strncasecmp(value, "none", 4) == 0;
}

static void read_command_line(pid_t pid, binding_request_t *request, char *text)
{
    const char *end = text + mep_file_read(text, TEXT_BYTES, "/proc/%d/cmdline", pid);

    if (!contains_any(basename(text), mpiruns))
        return;
    request->saw_command_line = true;
    for (const char *word = text, *next; word < end && strcmp(basename(word), "multiep") != 0;
         word = next) {
        next = word + strlen(word) + 1;
        if (contains_any(word, binding_options) || strcmp(word, "-binding") == 0)
            note_choice(request, word,
                        strchr(word, '=') ? strchr(word, '=') + 1 : MEP_MIN(next, end));
        request->chose_binding |= word > text && runs_binding_tool(word);
    }
}

static void read_parameters(binding_request_t *request, char *text)
{
    static const char *const folders[] = {".openmpi", ".prte"};
    const char *home = getenv("HOME");

    for (char **entry = environ; *entry; entry++)
        if (strstr(*entry, "_MCA_") == *entry + strlen("OMPI") && strchr(*entry, '=') &&
            contains_any(*entry, binding_parameters))
            note_choice(request, *entry, strchr(*entry, '=') + 1);
    for (size_t i = 0; home && i < MEP_COUNT_OF(folders); i++) {
        mep_file_read(text, TEXT_BYTES, "%s/%s/mca-params.conf", home, folders[i]);
        for (const char *const *name = binding_parameters; *name; name++)
            if (*mep_file_field(text, *name))
                note_choice(request, *name, mep_file_field(text, *name));
    }
}

/* Other nodes cannot see mpirun's command line. Open MPI 4 passes its binding options on in the
 * environment, but only the command's name: if that is a wrapper, it may have set the mask. */
static bool environment_is_complete(void)
{
    const char *command = getenv("OMPI_COMMAND");

    return getenv("OMPI_MCA_orte_bound_at_launch") && command &&
           (strcmp(command, "multiep") == 0 || strcmp(command, program_invocation_short_name) == 0);
}

static mep_cpu_binding_t binding_of_openmpi(const mep_daemon_t *daemon, const mep_cpus_t *own,
                                            char *text)
{
    binding_request_t request = {false};

    read_parameters(&request, text);
    read_command_line(daemon->pid, &request, text);
    if (request.chose_none)
        return MEP_CPU_BINDING_NONE;
    if (request.chose_binding || !daemon->pid || mep_cpus_equal(own, &daemon->cpus))
        return MEP_CPU_BINDING_KEPT;
    return request.saw_command_line || environment_is_complete() ? MEP_CPU_BINDING_DEFAULT
                                                                 : MEP_CPU_BINDING_UNCLEAR;
}

static bool says_none(const char *variable)
{
    return getenv(variable) && strcasecmp(getenv(variable), "none") == 0;
}

static mep_cpu_binding_t binding_of_hydra(const mep_daemon_t *daemon, char *text)
{
    binding_request_t request = {.chose_none = says_none("HYDRA_BINDING")};

    read_command_line(mep_file_parent_of(daemon->pid), &request, text);
    return request.chose_none ? MEP_CPU_BINDING_NONE : MEP_CPU_BINDING_KEPT;
}

mep_daemon_t mep_daemon_find(const mep_launch_t *job, const mep_cpus_t *own)
{
    mep_daemon_t daemon = {.binding = MEP_CPU_BINDING_KEPT};

    if (job->launcher == MEP_LAUNCHER_NONE)
        return daemon;

    char *text = mep_malloc(TEXT_BYTES);
    for (daemon.pid = getppid(); daemon.pid && !is_daemon(daemon.pid, job, text);)
        daemon.pid = mep_file_parent_of(daemon.pid);
    if (daemon.pid)
        daemon.cpus = mep_cpus_of_thread(daemon.pid);

    if (job->launcher == MEP_LAUNCHER_OPENMPI)
        daemon.binding = binding_of_openmpi(&daemon, own, text);
    else if (job->launcher == MEP_LAUNCHER_HYDRA)
        daemon.binding = binding_of_hydra(&daemon, text);
    else if (job->launcher == MEP_LAUNCHER_SLURM && says_none("SLURM_CPU_BIND_TYPE"))
        daemon.binding = MEP_CPU_BINDING_NONE;
    free(text);
    return daemon;
}
