#include "tools/common/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/compiler.h"
#include "lib/base/memory.h"

static bool is_executable_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool mep_command_next_folder(const char **list, char folder[PATH_MAX])
{
    if (!*list)
        return false;

    int length = (int)strcspn(*list, ":");
    snprintf(folder, PATH_MAX, "%.*s", length ? length : 1, length ? *list : ".");
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

bool mep_command_find(const char *name, char path[PATH_MAX])
{
    const char *search = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";

    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_executable_file(path);
    for (char folder[PATH_MAX]; mep_command_next_folder(&search, folder);)
        if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && is_executable_file(path))
            return true;
    return false;
}

bool mep_command_starts_ranks(const char *name)
{
    static const char *const launchers[] = {"mpirun",  "mpiexec", "mpirun_rsh", "orterun",
                                            "prterun", "prun",    "oshrun",     "srun",
                                            "aprun",   "jsrun",   "ibrun"};
    const char *base = basename(name);
    size_t length = strcspn(base, ".-"); /* mpirun.mpich, mpiexec-openmpi-gcc12 */

    for (size_t i = 0; i < MEP_COUNT_OF(launchers); i++)
        if (strlen(launchers[i]) == length && strncmp(base, launchers[i], length) == 0)
            return true;
    return false;
}

static char *read_to_end(int file)
{
    enum { STEP = 16384 };
    char *text = NULL;
    size_t length = 0;

    for (;;) {
        text = mep_realloc(text, length + STEP + 1, 1);
        ssize_t bytes = read(file, text + length, STEP);
        if (bytes <= 0)
            break;
        length += (size_t)bytes;
    }
    text[length] = '\0';
    return text;
}

char *mep_command_output(const char *const argv[])
{
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return mep_calloc(1, 1);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started = posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    char *text = read_to_end(ends[0]);
    close(ends[0]);
    if (started)
        waitpid(child, NULL, 0);
    return text;
}
