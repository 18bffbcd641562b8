#include "tools/bench/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config.h"
#include "lib/base/log.h"
#include "lib/base/settings.h"
#include "tools/common/command.h"

enum { LARGEST_SIZE = 1 << 30, MOST_RANKS = 1 << 20, SIZE_STEP = 4 };
enum { DEFAULT_RUNS = 5, DEFAULT_TIMEOUT = 60 };
#define DEFAULT_SECONDS 0.03

static void print_help(void)
{
    printf(
        "Usage: multiep-bench [OPTIONS] [LAUNCHER [ITS ARGUMENTS]]\n"
        "Measure this machine's MPI with and without multiep, in interleaved jobs.\n\n"
        "  --tests=LIST      all (default), or some of:\n"
        "                      rate, latency, bandwidth, allreduce, alltoall, bcast\n"
        "                    and the steps of real programs:\n"
        "                      iallreduce, overlap, sparse, neighbours, user_op, maxloc,\n"
        "                      transpose, exchange, busy_sender, partitioned, new_type, new_comm\n"
        "  --styles=LIST     how threads use MPI, or all:\n"
        "                      comm       a communicator each (default)\n"
        "                      tag        one communicator, a tag each, and MULTIEP_MAP=tag\n"
        "                      shared     the same program without that setting\n"
        "                      one_tag    one communicator and one tag for all\n"
        "                      wildcards  shared, with MPI_ANY_SOURCE and MPI_ANY_TAG\n"
        "                      wild       comm, with those wildcards\n"
        "                      cold       comm, with uncached buffers used in full\n"
        "                      single     one thread, at MPI_THREAD_SINGLE\n"
        "  --sizes=LIST      bytes, as in 8,4K,1M; 0-64M steps by %d times (default: a few)\n"
        "  --layouts=LIST    ranks x threads, as in 2x1,2x8 (default: 2 ranks, up to the CPUs)\n"
        "  --baselines=LIST  all (default), or some of:\n"
        "                      host       the MPI library alone, in jobs of its own\n"
        "                      processes  the same with a rank for each thread\n"
        "                      turns      the MPI library in turns with multiep, in one job\n"
        "  --runs=N          jobs for each figure (default: %d)\n"
        "  --seconds=S       length of one measurement (default: %g)\n"
        "  --timeout=S       end a job that is silent for this long (default: %d)\n"
        "  --json=FILE       save every sample\n"
        "  --plot=FILE       save a plot, as SVG\n"
        "  --mpi=ABI         openmpi or mpich (default: the launcher's)\n"
        "  -h, --help        print this text\n"
        "  -V, --version     print the version\n\n"
        "LAUNCHER is mpirun by default. {ranks} and {threads} in its arguments are replaced,\n"
        "and without {ranks} it is given -n. For example:\n\n"
        "  multiep-bench --layouts=2x16 --plot=bench.svg srun -N 2 -c {threads}\n",
        SIZE_STEP, DEFAULT_RUNS, DEFAULT_SECONDS, DEFAULT_TIMEOUT);
}

void mep_bench_usage_error(const char *format, ...)
{
    char text[1024];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    mep_log_error("%s", text);
    exit(MEP_EXIT_USAGE);
}

/* -1 unless the text starts with a digit. */
static long read_number(const char **text)
{
    char *end;
    long number = isdigit((unsigned char)**text) ? strtol(*text, &end, 10) : -1;

    if (number >= 0)
        *text = end;
    return number;
}

static int read_count(const char *option, const char *text, int most)
{
    const char *end = text;
    long number = read_number(&end);

    if (*end || number < 1 || number > most)
        mep_bench_usage_error("--%s=%s: give a whole number from 1 to %d", option, text, most);
    return (int)number;
}

static double read_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);

    if (*end || !(seconds >= 0.001 && seconds <= 600))
        mep_bench_usage_error("--seconds=%s: give a number from 0.001 to 600", text);
    return seconds;
}

static unsigned bit_of(const char *option, const char *item, const char *(*name)(int), int count)
{
    mep_words_t names = {""};

    for (int index = 0; index < count; index++) {
        if (strcasecmp(item, name(index)) == 0)
            return 1U << index;
        mep_words_add(&names, ", ", "%s", name(index));
    }
    if (strcasecmp(item, "all") != 0)
        mep_bench_usage_error("--%s: \"%s\" is not one of %s, or all", option, item, names.text);
    return (1U << count) - 1;
}

static void add_test(mep_bench_plan_t *plan, const char *item)
{
    plan->tests |= bit_of("tests", item, mep_test_name, MEP_TEST_COUNT);
}

static void add_style(mep_bench_plan_t *plan, const char *item)
{
    plan->styles |= bit_of("styles", item, mep_style_name, MEP_STYLE_COUNT);
}

static const char *baseline_name(int index)
{
    return mep_variant_name(MEP_VARIANT_HOST + index);
}

static void add_baseline(mep_bench_plan_t *plan, const char *item)
{
    plan->variants |= bit_of("baselines", item, baseline_name, MEP_VARIANT_COUNT - MEP_VARIANT_HOST)
                      << MEP_VARIANT_HOST;
}

/* As in 512, 4K, 4KB or 4KiB. -1 if it is malformed or too large. */
static long read_size(const char **text)
{
    static const char prefixes[] = "KMG";
    long number = read_number(text);
    const char *prefix = **text ? strchr(prefixes, toupper((unsigned char)**text)) : NULL;
    int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;

    *text += !prefix ? 0 : strncasecmp(*text + 1, "iB", 2) == 0 ? 2 : 1;
    *text += toupper((unsigned char)**text) == 'B';
    return number < 0 || number > LARGEST_SIZE >> shift ? -1 : number << shift;
}

/* Keeps them in order, each once. */
static void insert_size(mep_bench_plan_t *plan, int bytes)
{
    int place = 0;

    while (place < plan->size_count && plan->sizes[place] < bytes)
        place++;
    if (place < plan->size_count && plan->sizes[place] == bytes)
        return;
    if (plan->size_count == MEP_MAX_SIZES)
        mep_bench_usage_error("--sizes: give at most %d", MEP_MAX_SIZES);
    for (int i = plan->size_count++; i > place; i--)
        plan->sizes[i] = plan->sizes[i - 1];
    plan->sizes[place] = bytes;
}

static void add_sizes(mep_bench_plan_t *plan, const char *item)
{
    const char *text = item;
    long first = read_size(&text), last = first;

    if (*text == '-') {
        text++;
        last = read_size(&text);
    }
    if (*text || first < 0 || last < first)
        mep_bench_usage_error(
            "--sizes: \"%s\" is neither a size up to 1G, such as 4K, nor a rising "
            "range, such as 8-1M",
            item);
    for (long bytes = first; bytes < last; bytes = bytes ? bytes * SIZE_STEP : 1)
        insert_size(plan, (int)bytes);
    insert_size(plan, (int)last);
}

static void add_layout(mep_bench_plan_t *plan, const char *item)
{
    const char *text = item;
    long ranks = read_number(&text), threads = -1;

    if (tolower((unsigned char)*text) == 'x') {
        text++;
        threads = read_number(&text);
    }
    if (*text || ranks < 1 || ranks > MOST_RANKS || threads < 1 || threads > MEP_MAX_ENDPOINTS)
        mep_bench_usage_error(
            "--layouts: \"%s\" is not RANKSxTHREADS, such as 2x4, with at most %d "
            "ranks and %d threads",
            item, MOST_RANKS, MEP_MAX_ENDPOINTS);
    if (plan->layout_count == MEP_MAX_LAYOUTS)
        mep_bench_usage_error("--layouts: give at most %d", MEP_MAX_LAYOUTS);
    plan->layouts[plan->layout_count++] = (mep_job_size_t){(int)ranks, (int)threads};
}

static void read_list(mep_bench_plan_t *plan, char *list,
                      void (*add)(mep_bench_plan_t *plan, const char *item))
{
    for (const char *item; (item = strsep(&list, ","));)
        add(plan, item);
}

static void apply(mep_bench_plan_t *plan, int option, char *value)
{
    switch (option) {
    case 't':
        read_list(plan, value, add_test);
        break;
    case 'y':
        read_list(plan, value, add_style);
        break;
    case 'z':
        read_list(plan, value, add_sizes);
        break;
    case 'l':
        read_list(plan, value, add_layout);
        break;
    case 'b':
        read_list(plan, value, add_baseline);
        break;
    case 'r':
        plan->runs = read_count("runs", value, MEP_MAX_RUNS);
        break;
    case 's':
        plan->seconds = read_seconds(value);
        break;
    case 'o':
        plan->timeout = read_count("timeout", value, 86400);
        break;
    case 'j':
        plan->json = value;
        break;
    case 'p':
        plan->plot = value;
        break;
    case 'm':
        plan->abi = mep_abi_parse(value);
        if (plan->abi != MEP_ABI_OPENMPI && plan->abi != MEP_ABI_MPICH)
            mep_bench_usage_error("--mpi=%s: give openmpi or mpich", value);
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'V':
        puts("multiep-bench " PACKAGE_VERSION);
        exit(EXIT_SUCCESS);
    default:
        mep_bench_usage_error("multiep-bench --help lists the options");
    }
}

void mep_bench_read_options(mep_bench_plan_t *plan, int argc, char **argv)
{
    static const struct option options[] = {
        {"tests", required_argument, NULL, 't'},     {"styles", required_argument, NULL, 'y'},
        {"sizes", required_argument, NULL, 'z'},     {"layouts", required_argument, NULL, 'l'},
        {"baselines", required_argument, NULL, 'b'}, {"runs", required_argument, NULL, 'r'},
        {"seconds", required_argument, NULL, 's'},   {"timeout", required_argument, NULL, 'o'},
        {"json", required_argument, NULL, 'j'},      {"plot", required_argument, NULL, 'p'},
        {"mpi", required_argument, NULL, 'm'},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},         {0}};

    *plan = (mep_bench_plan_t){
        .runs = DEFAULT_RUNS, .timeout = DEFAULT_TIMEOUT, .seconds = DEFAULT_SECONDS};
    for (int option; (option = getopt_long(argc, argv, "+hV", options, NULL)) != -1;)
        apply(plan, option, optarg);
    plan->launcher = argv + optind;
    if (!plan->tests)
        add_test(plan, "all");
    if (!plan->styles)
        plan->styles = 1U << MEP_STYLE_COMM;
    if (!plan->variants)
        add_baseline(plan, "all");
    plan->variants |= 1U << MEP_VARIANT_MULTIEP;
}
