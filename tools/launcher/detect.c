#include "tools/launcher/detect.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/sys/daemon.h"
#include "lib/sys/file.h"
#include "lib/sys/words.h"
#include "tools/common/command.h"

/* Bounds on the time that a long script or command line may take. */
enum { SCRIPT_BYTES = 65536, MAX_WORDS = 4096, MAX_PROGRAMS = 16 };

typedef struct {
    const char *of[MAX_WORDS];
    int count;
    int arguments; /* these come first, and then the words of a script or of sh -c */
    char *text;
} command_words_t;

static void add_words_of_text(command_words_t *words)
{
    char *rest = words->text + (strncmp(words->text, "#!", 2) == 0 ? 2 : 0);

    while (rest) {
        char *line = strsep(&rest, "\n");

        while (line && words->count < MAX_WORDS) {
            const char *word = strsep(&line, " \t\r\"'`;&|()=");

            if (*word == '#')
                break;
            if (*word)
                words->of[words->count++] = word;
        }
    }
}

/* The caller frees words->text. */
static void list_words(command_words_t *words, const char *program, char *const command[])
{
    *words = (command_words_t){.text = mep_calloc(SCRIPT_BYTES, 1)};
    mep_file_read(words->text, SCRIPT_BYTES, "%s", program);
    if (strncmp(words->text, "#!", 2) != 0)
        *words->text = '\0';
    for (int i = 1; command[i] && words->count < MAX_WORDS; i++) {
        words->of[words->count++] = command[i];
        if (!*words->text && strcmp(command[i - 1], "-c") == 0)
            snprintf(words->text, SCRIPT_BYTES, "%s", command[i]);
    }
    words->arguments = words->count;
    add_words_of_text(words);
}

bool mep_detect_word(const char *program, char *const command[], bool (*matches)(const char *word))
{
    command_words_t words;
    bool found = false;

    list_words(&words, program, command);
    for (int i = 0; i < words.count && !found; i++)
        found = matches(words.of[i]);
    free(words.text);
    return found;
}

/* For env ./app, gdb --args ./app, or a script that runs ./app. */
static mep_linkage_t from_programs(const char *const words[], int count)
{
    mep_linkage_t linkage = {MEP_LINKAGE_NONE};
    char path[PATH_MAX];

    for (int i = 0, tried = 0; i < count && tried < MAX_PROGRAMS && !linkage.kind; i++) {
        if (mep_command_find(words[i], path)) {
            linkage = mep_linkage_of(path, false);
            tried++;
        }
    }
    return linkage;
}

static mep_linkage_t from_launcher(const mep_launch_t *job)
{
    if (job->launcher == MEP_LAUNCHER_OPENMPI)
        return (mep_linkage_t){MEP_LINKAGE_SHARED, MEP_ABI_OPENMPI, "the environment of mpirun"};
    if (job->launcher == MEP_LAUNCHER_HYDRA || job->launcher == MEP_LAUNCHER_PALS)
        return (mep_linkage_t){MEP_LINKAGE_SHARED, MEP_ABI_MPICH, "the environment of mpirun"};
    return (mep_linkage_t){MEP_LINKAGE_NONE};
}

static bool is_python(const char *word, char path[PATH_MAX])
{
    const char *name = basename(word);
    size_t letters = strcspn(name, "0123456789");

    return ((letters == strlen("python") && strncmp(name, "python", letters) == 0) ||
            (letters == strlen("pypy") && strncmp(name, "pypy", letters) == 0)) &&
           !strstr(name, ".py") && mep_command_find(word, path);
}

/* A wheel of mpi4py has a module for each ABI. Asked for its own, it chooses one by loading an MPI
 * library, which may lie where only it would look. */
static mep_linkage_t from_mpi4py(const char *python)
{
    static const char list_files[] = "from importlib.util import find_spec\n"
                                     "print(find_spec('mpi4py.MPI').origin)\n"
                                     "for line in open('/proc/self/maps'):\n"
                                     "    if '/libmpi' in line and ' r-xp ' in line:\n"
                                     "        print(line[line.index('/'):], end='')\n";
    char *files = mep_command_output((const char *[]){python, "-c", list_files, NULL});
    mep_linkage_t linkage = {MEP_LINKAGE_NONE};

    for (char *rest = files; rest && !linkage.kind;)
        linkage = mep_linkage_of(strsep(&rest, "\n"), false);
    free(files);
    return linkage;
}

static mep_linkage_t from_python(const char *program, const command_words_t *words)
{
    char python[PATH_MAX];
    bool found = is_python(program, python);

    for (int i = 0; i < words->count && !found; i++)
        found = is_python(words->of[i], python);
    return found ? from_mpi4py(python) : (mep_linkage_t){MEP_LINKAGE_NONE};
}

static bool has_library(const char *bin, const char *name)
{
    mep_words_t pattern = mep_words("%s/../lib{,64,/*-linux-*}/%s.so*", bin, name);
    glob_t found;
    bool exists = glob(pattern.text, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return exists;
}

/* False only if mpirun is installed with an MPI that has no library of the standard ABI. */
static bool may_offer_standard_abi(const mep_launch_t *job)
{
    mep_cpus_t own = mep_cpus_of_thread(0);
    char daemon[PATH_MAX];

    if (!realpath(mep_words("/proc/%d/exe", mep_daemon_find(job, &own).pid).text, daemon))
        return true;
    *strrchr(daemon, '/') = '\0';
    return has_library(daemon, "libmpi_abi") || !has_library(daemon, "libmpi{,ch}");
}

/* mpirun is better evidence than a guess at what a script will run, and asking Python takes 25 ms.
 * But mpirun starts programs of the standard ABI as well as those of its own. */
static mep_linkage_t from_surroundings(const char *program, const command_words_t *words,
                                       const mep_launch_t *job)
{
    mep_linkage_t launchers = from_launcher(job);

    if (launchers.kind && !may_offer_standard_abi(job))
        return launchers;

    mep_linkage_t guess = from_python(program, words);
    if (!guess.kind)
        guess = from_programs(words->of + words->arguments, words->count - words->arguments);
    return launchers.kind && guess.abi != MEP_ABI_STANDARD ? launchers : guess;
}

mep_linkage_t mep_detect_mpi(const char *program, char *const command[], const mep_launch_t *job)
{
    mep_linkage_t linkage = mep_linkage_of(program, true);
    command_words_t words;

    if (linkage.kind)
        return linkage;
    list_words(&words, program, command);
    linkage = from_programs(words.of, words.arguments);
    if (!linkage.kind)
        linkage = from_surroundings(program, &words, job);
    free(words.text);
    return linkage;
}
