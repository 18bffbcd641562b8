/* multiep-info: picks the command. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "lib/base/log.h"
#include "tools/info/commands.h"

typedef struct {
    const char *name;
    const char *arguments;
    const char *help;
    int (*run)(int argc, char **argv);
} command_t;

/* The first is the default. */
static const command_t commands[] = {
    {"check", "[--json]",
     "check this node before a job; under mpirun, also the links between hosts (the default)",
     mep_info_check},
    {"pin", MEP_INFO_PIN_ARGUMENTS, "show where the launcher would put ranks and threads",
     mep_info_pin},
    {"report", MEP_INFO_REPORT_ARGUMENTS, "show a saved report, compare two, or make a page of one",
     mep_info_report},
};

static int print_help(void)
{
    puts("usage: multiep-info [COMMAND] [ARGUMENTS] | --help | --version");
    for (size_t i = 0; i < MEP_COUNT_OF(commands); i++)
        printf("\n  %s %s\n      %s\n", commands[i].name, commands[i].arguments, commands[i].help);
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "-";

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return print_help();
    if (strcmp(word, "--version") == 0)
        return puts("multiep-info " PACKAGE_VERSION) < 0;
    if (*word == '-')
        return commands[0].run(argc, argv);
    for (size_t i = 0; i < MEP_COUNT_OF(commands); i++)
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    mep_log_error("\"%s\" is not a command; multiep-info --help lists them", word);
    return MEP_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    mep_log_error("could not write all of the output; check the file or pipe that it goes to");
    return EXIT_FAILURE;
}
