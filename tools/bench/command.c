#include "tools/bench/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "tools/bench/options.h"
#include "tools/common/command.h"
#include "tools/common/installed.h"

typedef struct {
    char **words;
    size_t count;
} command_t;

/* Only known launchers are asked for their version: an unknown script might start a job. */
static mep_abi_t abi_of_launcher(const char *launcher)
{
    char path[PATH_MAX];

    if (!mep_command_starts_ranks(launcher) || !mep_command_find(launcher, path))
        return MEP_ABI_NONE;

    char *text = mep_command_output((const char *[]){path, "--version", NULL});
    mep_abi_t abi = strstr(text, "Open MPI") || strstr(text, "OpenRTE") ? MEP_ABI_OPENMPI
                    : strstr(text, "HYDRA") || strstr(text, "Intel")    ? MEP_ABI_MPICH
                                                                        : MEP_ABI_NONE;
    free(text);
    return abi;
}

static mep_abi_t choose_abi(const char *launcher)
{
    char path[PATH_MAX];
    mep_abi_t told = abi_of_launcher(launcher ? launcher : "mpirun");
    bool has_openmpi = mep_installed_bench_worker(MEP_ABI_OPENMPI, path);
    bool has_mpich = mep_installed_bench_worker(MEP_ABI_MPICH, path);

    if (told && (launcher || mep_installed_bench_worker(told, path)))
        return told;
    if (launcher && has_openmpi && has_mpich)
        mep_bench_usage_error(
            "which MPI does %s start? Give --mpi=openmpi or --mpi=mpich before it", launcher);
    return has_openmpi ? MEP_ABI_OPENMPI : MEP_ABI_MPICH;
}

void mep_bench_find_programs(mep_bench_plan_t *plan)
{
    static char *const openmpi[] = {MEP_MPIRUN_OPENMPI, "--oversubscribe", NULL};
    static char *const mpich[] = {MEP_MPIRUN_MPICH, NULL};
    char path[PATH_MAX];

    if (*plan->launcher && !mep_command_find(*plan->launcher, path))
        mep_bench_usage_error("cannot find the launcher \"%s\"", *plan->launcher);
    if (!plan->abi)
        plan->abi = choose_abi(*plan->launcher);
    if (!mep_installed_bench_worker(plan->abi, plan->worker))
        mep_bench_usage_error("this installation has no benchmark for %s; build multiep with "
                              "./configure --with-%s=DIR, and an mpicc that has OpenMP",
                              mep_abi_name(plan->abi), mep_abi_name(plan->abi));
    if (!mep_installed_launcher(plan->multiep))
        mep_bench_usage_error("multiep is not beside multiep-bench; install both again");
    if (!*plan->launcher)
        plan->launcher = plan->abi == MEP_ABI_OPENMPI ? openmpi : mpich;
    if (!mep_command_find(*plan->launcher, path))
        mep_bench_usage_error(
            "this MPI has no mpirun; name its launcher, as in: multiep-bench srun");
}

static void append(command_t *command, char *word)
{
    command->words = mep_realloc(command->words, command->count + 2, sizeof word);
    command->words[command->count++] = word;
    command->words[command->count] = NULL;
}

MEP_PRINTF(2, 3) static void add(command_t *command, const char *format, ...)
{
    char *word;
    va_list values;

    va_start(values, format);
    if (vasprintf(&word, format, values) < 0)
        mep_fatal("out of memory");
    va_end(values);
    append(command, word);
}

static bool skip(const char **text, const char *start)
{
    bool found = strncmp(*text, start, strlen(start)) == 0;

    *text += found ? strlen(start) : 0;
    return found;
}

/* Twice the word's length is enough: no number is twice as long as its placeholder. */
static char *fill_in(const char *word, mep_job_size_t layout)
{
    char *filled = mep_calloc(2 * strlen(word) + 1, 1), *end = filled;

    while (*word) {
        if (skip(&word, "{ranks}"))
            end += sprintf(end, "%d", layout.ranks);
        else if (skip(&word, "{threads}"))
            end += sprintf(end, "%d", layout.threads);
        else
            *end++ = *word++;
    }
    return filled;
}

static void add_launcher(command_t *command, char *const *launcher, mep_job_size_t layout)
{
    bool has_ranks = false;

    for (; *launcher; launcher++) {
        has_ranks |= strstr(*launcher, "{ranks}") != NULL;
        append(command, fill_in(*launcher, layout));
    }
    if (!has_ranks) {
        add(command, "-n");
        add(command, "%d", layout.ranks);
    }
}

bool mep_bench_is_setting(const char *entry)
{
    return skip(&entry, "MULTIEP_");
}

/* Every variant goes through the multiep launcher, so that all have their threads pinned alike. The
 * baselines then reset LD_PRELOAD. Variables are set with env, since each mpirun forwards them in
 * its own way. */
static void add_rank_setup(command_t *command, const mep_bench_plan_t *plan, mep_style_t style,
                           mep_variant_t variant, int threads)
{
    const char *preload = getenv("LD_PRELOAD");

    add(command, "env");
    add(command, "OMP_NUM_THREADS=%d", threads);
    for (char **entry = environ; *entry; entry++)
        if (mep_bench_is_setting(*entry))
            add(command, "%s", *entry);
    if (style == MEP_STYLE_TAG)
        add(command, "MULTIEP_MAP=tag");
    add(command, "%s", plan->multiep);
    add(command, "--mpi=%s", mep_abi_name(plan->abi));
    if (variant != MEP_VARIANT_MULTIEP) {
        add(command, "env");
        add(command, "LD_PRELOAD=%s", preload ? preload : "");
    }
}

char **mep_bench_command(const mep_bench_plan_t *plan, const mep_series_t *series,
                         mep_variant_t variant)
{
    int groups = variant == MEP_VARIANT_PROCESSES ? series->layout.threads : 1;
    mep_job_size_t layout = {series->layout.ranks * groups, series->layout.threads / groups};
    bool single = variant == MEP_VARIANT_PROCESSES || series->style == MEP_STYLE_SINGLE;
    command_t command = {0};

    add_launcher(&command, plan->launcher, layout);
    add_rank_setup(&command, plan, series->style, variant, layout.threads);
    add(&command, "%s", plan->worker);
    add(&command, "%s", mep_style_name(series->style));
    add(&command, "%s", single ? "single" : "multiple");
    add(&command, "%d", series->layout.ranks);
    add(&command, "%d", groups);
    add(&command, "%g", plan->seconds);
    add(&command, "%s",
        variant == MEP_VARIANT_MULTIEP && plan->variants >> MEP_VARIANT_TURNS & 1 ? "turns"
                                                                                  : "alone");
    for (int i = 0; i < series->case_count; i++)
        add(&command, "%s:%d", mep_test_name(series->cases[i].test), series->cases[i].bytes);
    return command.words;
}

void mep_bench_command_free(char **words)
{
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
}
