/* steered LIBMPI: does what comes before that library's MPI_Init, and prints the variables set. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/hostmpi/steer.h"
#include "lib/sys/environment.h"

int main(int argc, char **argv)
{
    static mep_settings_t settings;
    mep_setting_message_t bad_setting;
    void *host = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;

    if (!host || !mep_settings_load(&settings, &bad_setting)) {
        fprintf(stderr, "%s\n", host ? bad_setting.text : "usage: steered LIBMPI");
        return 2;
    }

    mep_words_t error = mep_steer_host(&settings, dlsym(host, "PMPI_Init"));
    puts(mep_environment_changes());
    if (*error.text)
        fprintf(stderr, "%s\n", error.text);
    return *error.text ? EXIT_FAILURE : EXIT_SUCCESS;
}
