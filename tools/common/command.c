#include "tools/common/command.h"

#include <errno.h>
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

int mep_command_start(const char *const argv[], bool is_job, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, is_job ? POSIX_SPAWN_SETPGROUP : 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (is_job)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int error = posix_spawnp(child, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    if (!error)
        return ends[0];
    close(ends[0]);
    errno = error;
    return -1;
}

char *mep_command_output(const char *const argv[])
{
    enum { STEP = 16384 };
    pid_t child;
    int output = mep_command_start(argv, false, &child);
    char *text = mep_calloc(STEP + 1, 1);
    size_t length = 0;

    if (output < 0)
        return text;
    for (ssize_t bytes; (bytes = read(output, text + length, STEP)) > 0;) {
        length += (size_t)bytes;
        text = mep_realloc(text, length + STEP + 1, 1);
    }
    text[length] = '\0';
    close(output);
    waitpid(child, NULL, 0);
    return text;
}
