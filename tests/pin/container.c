/* container COMMAND...: starts it as Apptainer does, under a parent of its own that has the rank's
 * mask, but none of the rank's variables. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status, variables = 0;

    if (strcmp(argv[1], "env") != 0) {
        while (environ[variables])
            variables++;

        /* Again, with the environment moved into the arguments. */
        char *words[argc + variables + 2];
        words[0] = argv[0];
        words[1] = "env";
        memcpy(words + 2, environ, (size_t)variables * sizeof *words);
        memcpy(words + 2 + variables, argv + 1, (size_t)argc * sizeof *words);
        execve(argv[0], words, (char *[]){NULL});
        return EXIT_FAILURE;
    }
    if (fork() == 0)
        return execvp(argv[1], argv + 1);
    return wait(&status) < 0 || status;
}
