/* UCC, HCOLL and SHARP: whether each is requested, and whether the default MPI could use it. */
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/hostmpi/offload.h"
#include "tools/common/command.h"
#include "tools/info/check.h"

/* The installation of the first launcher on the PATH, or nothing. */
static mep_words_t find_prefix(void)
{
    const char *path = getenv("PATH");

    for (char folder[PATH_MAX], file[PATH_MAX]; mep_command_next_folder(&path, folder);)
        if (realpath(mep_words("%s/mpiexec", folder).text, file) ||
            realpath(mep_words("%s/mpirun", folder).text, file))
            return mep_words("%s", dirname(dirname(file)));
    return (mep_words_t){""};
}

static bool matches(mep_words_t pattern)
{
    glob_t found;
    bool any = glob(pattern.text, GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return any;
}

/* In the MPI's own folders, or where a module has pointed the loader. */
static mep_offload_state_t state_of(const char *prefix, const char *library)
{
    const char *path = getenv("LD_LIBRARY_PATH");
    bool found = matches(mep_words("%s/lib*/%s.so*", prefix, library)) ||
                 matches(mep_words("%s/lib*/*/%s.so*", prefix, library));

    for (char folder[PATH_MAX]; !found && mep_command_next_folder(&path, folder);)
        found = matches(mep_words("%s/%s.so*", folder, library));
    return found ? MEP_OFFLOAD_READY : MEP_OFFLOAD_ABSENT;
}

void mep_info_show_offloads(mep_printer_t *printer, const mep_settings_t *settings)
{
    static const char *const libraries[] = {"libucc", "libhcoll", "libsharp_coll"};
    static mep_offload_facts_t facts;
    mep_coll_choice_t choice = (mep_coll_choice_t)settings->of[MEP_SET_COLL].number;
    mep_words_t prefix = find_prefix();

    mep_nics_read(&facts.nics, "");
    mep_printer_section(printer, "offloads", "Offloaded collectives");
    for (mep_offload_t offload = 0; offload < MEP_OFFLOADS; offload++) {
        const char *name = mep_offload_name(offload);
        mep_words_t request = mep_offload_request(offload, choice);

        facts.states[offload] = state_of(prefix.text, libraries[offload]);
        mep_obstacle_t obstacle = mep_offload_obstacle(offload, &facts);
        mep_printer_row(printer, name);
        mep_printer_text(printer, "requested", "%s", *request.text ? "requested" : "not requested");
        mep_printer_text(printer, "by", "%s", request.text);
        mep_printer_text(printer, "available", "%s",
                         *obstacle.reason.text ? "not available" : "available");
        mep_printer_text(printer, "reason", "%s", obstacle.reason.text);
        if (*request.text && *obstacle.reason.text)
            mep_printer_problem(printer, settings->of[MEP_SET_STRICT].number,
                                mep_words("%s is requested (%s) but not available, since %s", name,
                                          request.text, obstacle.reason.text)
                                    .text,
                                obstacle.cure);
    }
}
