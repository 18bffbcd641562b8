/* multiep-info pin: the plan that the launcher would follow, without running anything. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/pin/decide.h"
#include "tools/info/commands.h"
#include "tools/info/pin_print.h"

typedef struct {
    int ranks, threads;
    const char *topology, *cpus;
    bool json;
} arguments_t;

static bool parse_count(const char *flag, const char *text, int most, int *count)
{
    char *end;
    long number = strtol(text, &end, 10);

    *count = (int)number;
    if (!*end && number >= 1 && number <= most)
        return true;
    mep_log_error("%s is \"%s\"; it accepts a whole number from 1 to %d", flag, text, most);
    return false;
}

static bool take_option(int option, const char *word, arguments_t *arguments)
{
    switch (option) {
    case 'r':
        return parse_count("--ranks", optarg, MEP_PLAN_MAX_RANKS, &arguments->ranks);
    case 't':
        return parse_count("--threads", optarg, MEP_PLAN_MAX_THREADS, &arguments->threads);
    case 'T':
        arguments->topology = optarg;
        return true;
    case 'c':
        arguments->cpus = optarg;
        return true;
    case 'p':
    case 'g':
        return setenv(mep_setting_info[option == 'p' ? MEP_SET_PIN : MEP_SET_GPU].name, optarg,
                      1) == 0;
    case 'j':
        arguments->json = true;
        return true;
    case 'h':
        puts("usage: multiep-info pin " MEP_INFO_PIN_ARGUMENTS);
        exit(EXIT_SUCCESS);
    default:
        mep_log_error("%s %s; usage: multiep-info pin " MEP_INFO_PIN_ARGUMENTS, word,
                      option == ':' ? "needs a value" : "is not an option");
        return false;
    }
}

static bool parse_arguments(int argc, char **argv, arguments_t *arguments)
{
    static const struct option options[] = {{"ranks", required_argument, NULL, 'r'},
                                            {"threads", required_argument, NULL, 't'},
                                            {"topology", required_argument, NULL, 'T'},
                                            {"cpus", required_argument, NULL, 'c'},
                                            {"pin", required_argument, NULL, 'p'},
                                            {"gpu", required_argument, NULL, 'g'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {NULL, 0, NULL, 0}};

    for (int option, at = 1; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind)
        if (!take_option(option, argv[at], arguments))
            return false;
    return true;
}

static bool find_given(const arguments_t *arguments, const mep_topology_t *topology,
                       mep_cpus_t *given)
{
    if (arguments->cpus) {
        *given = mep_cpus_parse(arguments->cpus);
        if (mep_cpus_count(given) && mep_cpus_within(given, &topology->all))
            return true;
        mep_log_error("--cpus is \"%s\"; it accepts a list of CPUs from among %s", arguments->cpus,
                      mep_cpus_format(&topology->all).text);
        return false;
    }
    *given = topology->is_this_node ? mep_cpus_of_thread(0) : topology->allowed;
    mep_cpus_intersect(given, &topology->allowed);
    return true;
}

static int show_plan(const arguments_t *arguments, const mep_settings_t *settings,
                     const mep_topology_t *topology, const mep_cpus_t *given)
{
    mep_gpus_t gpus = mep_gpus_find(topology, topology->is_this_node ? "" : NULL);
    mep_cpus_t *masks = mep_calloc((size_t)arguments->ranks, sizeof *masks);
    mep_plan_request_t request = {
        .pin = mep_decision_policy(settings),
        .list = settings->of[MEP_SET_PIN].text,
        .gpu = (mep_gpu_choice_t)settings->of[MEP_SET_GPU].number,
        .gpus = gpus.visible,
        .ranks = arguments->ranks,
        .threads = arguments->threads,
        .given = masks,
    };
    mep_setting_message_t error;
    mep_plan_t plan;

    for (int rank = 0; rank < request.ranks; rank++)
        masks[rank] = *given;

    bool made = mep_plan_make(&plan, topology, &request, &error);
    if (made) {
        if (arguments->json)
            mep_info_print_plan_json(&plan, &request);
        else
            mep_info_draw_plan(&plan, topology, &request);
        mep_plan_free(&plan);
    } else {
        mep_log_error("%s", error.text);
    }
    free(masks);
    free(gpus.visible.of);
    return made ? EXIT_SUCCESS : EXIT_FAILURE;
}

int mep_info_pin(int argc, char **argv)
{
    static mep_settings_t settings;
    arguments_t arguments = {.ranks = 1, .threads = mep_decision_asked_threads()};
    mep_setting_message_t error;
    mep_topology_t topology;
    mep_cpus_t given;

    if (!parse_arguments(argc, argv, &arguments))
        return MEP_EXIT_USAGE;
    if (!mep_settings_load(&settings, &error) ||
        !mep_topology_load(&topology, arguments.topology, true, &error)) {
        mep_log_error("%s", error.text);
        return EXIT_FAILURE;
    }

    int status = find_given(&arguments, &topology, &given)
                     ? show_plan(&arguments, &settings, &topology, &given)
                     : MEP_EXIT_USAGE;
    mep_topology_free(&topology);
    return status;
}
