/* The MPIs on the PATH, and the library of multiep that serves each. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/file.h"
#include "tools/common/command.h"
#include "tools/common/installed.h"
#include "tools/info/preflight.h"

#define LAUNCHERS "mpirun,mpiexec,mpirun.openmpi,mpirun.mpich,mpiexec.hydra"

/* `file` is the launcher with its links resolved. */
static void show_mpi(mep_sheet_t *sheet, const char *launcher, char *file)
{
    bool openmpi = strstr(basename(file), "orte") || strstr(basename(file), "prte") ||
                   mep_file_exists("%s/ompi_info", dirname(mep_words("%s", file).text));
    bool hydra = strstr(basename(file), "hydra");
    const char *bin = dirname(file);
    const char *abi = openmpi && !hydra ? "openmpi" : "mpich";
    char library[PATH_MAX];
    bool served = mep_installed_library(abi, library);

    mep_sheet_row(sheet, *abi == 'o'                                     ? "Open MPI"
                         : mep_file_exists("%s/hydra_bstrap_proxy", bin) ? "Intel MPI"
                                                                         : "MPICH");
    mep_sheet_text(sheet, "launcher", "%s", launcher);
    mep_sheet_text(sheet, "library", "%s", served ? library : "");
    if (!served)
        mep_sheet_problem(
            sheet, false,
            mep_words("%s needs libmultiep-%s.so, which is not installed", launcher, abi).text,
            mep_words("build multiep with ./configure --with-%s=DIR", abi).text);
}

void mep_info_show_mpis(mep_sheet_t *sheet)
{
    const char *path = getenv("PATH");
    mep_words_t shown = {""};

    mep_sheet_section(sheet, "mpis", "MPI libraries");
    for (char folder[PATH_MAX]; mep_command_next_folder(&path, folder);) {
        const char *names = LAUNCHERS;

        for (char name[32], file[PATH_MAX]; mep_words_next(&names, name, sizeof name);) {
            mep_words_t launcher = mep_words("%s/%s", folder, name);

            if (access(launcher.text, X_OK) != 0 || !realpath(launcher.text, file) ||
                mep_words_contain(shown.text, file))
                continue;
            mep_words_add(&shown, ",", "%s", file);
            show_mpi(sheet, launcher.text, file);
        }
    }
    if (!*shown.text)
        mep_sheet_problem(sheet, false, "no mpirun or mpiexec is on the PATH",
                          "load the site's MPI module, unless jobs start with srun");
}
