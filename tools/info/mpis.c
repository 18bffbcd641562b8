/* The MPI libraries on the PATH, and the library of multiep that serves each. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/file.h"
#include "tools/common/command.h"
#include "tools/common/installed.h"
#include "tools/info/check.h"

#define LAUNCHERS "mpirun,mpiexec,mpirun.openmpi,mpirun.mpich,mpiexec.hydra"

/* By file names alone, since every rank of a job runs this. `file` has its links resolved. */
static mep_abi_t abi_of_mpirun(const char *file, const char *bin)
{
    const char *name = strrchr(file, '/');
    bool openmpi =
        strstr(name, "orte") || strstr(name, "prte") || mep_file_exists("%s/ompi_info", bin);

    return openmpi && !strstr(name, "hydra") ? MEP_ABI_OPENMPI : MEP_ABI_MPICH;
}

static void show_mpi(mep_printer_t *printer, const char *launcher, const char *file)
{
    mep_words_t path = mep_words("%s", file);
    const char *bin = dirname(path.text);
    mep_abi_t abi = abi_of_mpirun(file, bin);
    char library[PATH_MAX];
    bool served = mep_installed_library(abi, library);

    mep_printer_row(printer, abi == MEP_ABI_OPENMPI                          ? "Open MPI"
                             : mep_file_exists("%s/hydra_bstrap_proxy", bin) ? "Intel MPI"
                                                                             : "MPICH");
    mep_printer_text(printer, "launcher", "%s", launcher);
    mep_printer_text(printer, "library", "%s", served ? library : "");
    if (!served)
        mep_printer_problem(
            printer, false,
            mep_words("%s needs libmultiep-%s.so, which is not installed", launcher,
                      mep_abi_name(abi))
                .text,
            mep_words("build multiep with ./configure --with-%s=DIR", mep_abi_name(abi)).text);
}

void mep_info_show_mpis(mep_printer_t *printer)
{
    const char *path = getenv("PATH");
    mep_words_t shown = {""};

    mep_printer_section(printer, "mpis", "MPI libraries");
    for (char folder[PATH_MAX]; mep_command_next_folder(&path, folder);) {
        const char *names = LAUNCHERS;

        for (char name[32], file[PATH_MAX]; mep_words_next(&names, name, sizeof name);) {
            mep_words_t launcher = mep_words("%s/%s", folder, name);

            if (access(launcher.text, X_OK) != 0 || !realpath(launcher.text, file) ||
                mep_words_contain(shown.text, file))
                continue;
            mep_words_add(&shown, ",", "%s", file);
            show_mpi(printer, launcher.text, file);
        }
    }
    if (!*shown.text)
        mep_printer_problem(printer, false, "no mpirun or mpiexec is on the PATH",
                            "load the site's MPI module, unless jobs start with srun");
}
