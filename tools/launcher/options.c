#include "tools/launcher/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "lib/base/settings.h"
#include "tools/common/command.h"

#define PREFIX "MULTIEP_"

/* MULTIEP_ID_KEY gives --id-key. */
static mep_words_t flag_of(const mep_setting_info_t *info)
{
    mep_words_t flag = mep_words("--%s", info->name + strlen(PREFIX));

    for (char *letter = flag.text; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return flag;
}

static bool is_one_when_bare(mep_setting_id_t id)
{
    return mep_setting_info[id].kind == MEP_SETTING_SWITCH || id == MEP_SET_VERBOSE;
}

static void print_setting(mep_setting_id_t id)
{
    const mep_setting_info_t *info = &mep_setting_info[id];
    const char *value = info->kind == MEP_SETTING_NUMBER ? "=N" : "=VALUE";
    mep_words_t usage =
        mep_words("%s%s", flag_of(info).text, is_one_when_bare(id) ? "[=N]" : value);

    printf("  %-22s  %s\n%26s%s: %s", usage.text, info->help, "", info->name,
           mep_setting_accepts(id).text);
    if (*info->initial)
        printf(" (default: %s)", info->initial);
    printf("\n");
}

static void print_help(void)
{
    printf("Usage: mpirun [MPIRUN OPTIONS] multiep [OPTIONS] PROGRAM [ARGUMENTS]\n"
           "Run an unchanged MPI program with an endpoint for each thread.\n\n"
           "Options:\n");
    for (int id = 0; id < MEP_SETTING_COUNT; id++)
        print_setting((mep_setting_id_t)id);
    printf("  --mpi=ABI               openmpi, mpich or abi, if the program does not show its MPI\n"
           "  -h, --help              print this text\n"
           "  -V, --version           print the version\n\n"
           "Each flag sets the variable named below it, and wins over the environment.\n");
}

static bool is_flag(const char *argument, const char *flag)
{
    size_t length = strcspn(argument, "=");

    return length == strlen(flag) && strncmp(argument, flag, length) == 0;
}

/* The value of the flag at **cursor, from --flag=VALUE or --flag VALUE; NULL if there is none. */
static const char *take_value(char ***cursor)
{
    const char *equals = strchr(**cursor, '=');

    if (equals)
        return equals + 1;
    return (*cursor)[1] ? *++*cursor : NULL;
}

static mep_words_t take_setting(mep_setting_id_t id, char ***cursor)
{
    const mep_setting_info_t *info = &mep_setting_info[id];
    char **at = *cursor;
    mep_setting_t parsed;
    mep_setting_message_t ignored;
    bool bare = is_one_when_bare(id) && !strchr(*at, '=') &&
                !(at[1] && at[2] && mep_setting_parse(id, at[1], &parsed, &ignored));
    const char *value = bare ? "1" : take_value(cursor);

    if (!value)
        return mep_words("%s needs a value: %s", flag_of(info).text, mep_setting_accepts(id).text);
    if (!mep_setting_parse(id, value, &parsed, &ignored))
        return mep_words("%s (%s) cannot be \"%.100s\"; it accepts %s", flag_of(info).text,
                         info->name, value, mep_setting_accepts(id).text);
    if (setenv(info->name, value, 1) != 0)
        return mep_words("cannot set %s: %s", info->name, strerror(errno));
    return (mep_words_t){""};
}

static mep_words_t take_abi(char ***cursor, mep_options_t *options)
{
    const char *value = take_value(cursor);

    options->abi = value ? mep_abi_parse(value) : MEP_ABI_NONE;
    if (options->abi)
        return (mep_words_t){""};
    return mep_words("--mpi accepts openmpi, mpich (for Intel MPI, MVAPICH and Cray MPICH too), "
                     "or abi (for the standard ABI of MPI 5)");
}

static mep_words_t explain_unknown(const char *argument)
{
    const char *word = argument + strspn(argument, "-");
    mep_words_t variable = mep_words(PREFIX "%.*s", (int)strcspn(word, "="), word);
    const mep_setting_info_t *nearest = mep_setting_nearest(variable.text);

    if (is_flag(argument, "-n") || is_flag(argument, "-np"))
        return mep_words(
            "%.9s is an option of mpirun, which comes first: mpirun -n 2 multiep ./app", argument);
    if (nearest)
        return mep_words("%.100s is not an option; did you mean %s?", argument,
                         flag_of(nearest).text);
    return mep_words("%.100s is not an option; multiep --help lists them", argument);
}

static mep_words_t take_option(char ***cursor, mep_options_t *options)
{
    const char *argument = **cursor;

    if (is_flag(argument, "--help") || is_flag(argument, "-h")) {
        print_help();
        exit(EXIT_SUCCESS);
    }
    if (is_flag(argument, "--version") || is_flag(argument, "-V")) {
        printf("multiep %s\n", PACKAGE_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (is_flag(argument, "--mpi"))
        return take_abi(cursor, options);
    for (int id = 0; id < MEP_SETTING_COUNT; id++)
        if (is_flag(argument, flag_of(&mep_setting_info[id]).text))
            return take_setting((mep_setting_id_t)id, cursor);
    return explain_unknown(argument);
}

mep_words_t mep_options_parse(char **argv, mep_options_t *options)
{
    char **cursor = argv + (*argv != NULL);

    *options = (mep_options_t){MEP_ABI_NONE};
    for (; *cursor && **cursor == '-' && strcmp(*cursor, "--") != 0; cursor++) {
        mep_words_t error = take_option(&cursor, options);

        if (*error.text)
            return error;
    }
    options->command = cursor + (*cursor && strcmp(*cursor, "--") == 0);

    const char *program = *options->command;
    if (!program)
        return mep_words(
            "no program was given. Usage: mpirun -n 2 multiep [OPTIONS] ./app; see multiep --help");
    if (mep_command_starts_ranks(program))
        return mep_words(
            "multiep goes after %.100s, just before the program: %.100s -n 2 multiep ./app",
            program, program);
    return (mep_words_t){""};
}
