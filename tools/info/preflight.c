/* multiep-info check: what a job would find on this node, and under mpirun between its hosts. */
#include "tools/info/preflight.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "tools/info/commands.h"
#include "tools/info/host_mpi.h"

/* A launcher ends the job when a rank fails, which must not cut off rank 0's output. */
enum { GRACE_SECONDS = 2 };

static void show_settings(mep_sheet_t *sheet, const mep_settings_t *settings)
{
    mep_sheet_section(sheet, "settings", "Settings");
    for (int id = 0; id < MEP_SETTING_COUNT; id++) {
        const mep_setting_t *setting = &settings->of[id];

        mep_sheet_row(sheet, mep_setting_info[id].name);
        mep_sheet_text(sheet, "value", "%s", setting->text);
        mep_sheet_text(sheet, "source", "%s", setting->source ? setting->source : "default");
    }
}

/* `job` has no ranks unless an MPI is running. */
static int check(mep_sheet_t *sheet, const mep_settings_t *settings, const mep_bootstrap_t *job)
{
    mep_survey_t *survey = mep_survey_open(settings);

    mep_info_show_mpis(sheet);
    show_settings(sheet, settings);
    mep_info_show_network(sheet, survey, MEP_MAX(job->size, 1));
    mep_info_show_node(sheet, survey);
    mep_info_show_offloads(sheet, settings);
    if (job->size > 1) {
        mep_info_show_differences(sheet, job, survey);
        mep_info_show_links(sheet, job, settings);
    }
    mep_survey_close(survey);
    return mep_sheet_finish(sheet);
}

static int check_in_job(mep_sheet_t *sheet, const mep_settings_t *settings, const mep_launch_t *job)
{
    mep_bootstrap_t bootstrap = {0};
    mep_words_t error = mep_host_mpi_start(job, settings, &bootstrap);

    if (*error.text && job->rank != 0) {
        sleep(GRACE_SECONDS);
        mep_log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    if (*error.text)
        mep_sheet_problem(sheet, true, mep_words("the links were not tried: %s", error.text).text,
                          "remove that cause, and run this again");
    if (bootstrap.rank != 0)
        sheet->out = fopen("/dev/null", "we");

    int status = check(sheet, settings, &bootstrap);
    fflush(sheet->out);
    status = bootstrap.rank == 0 ? status : EXIT_SUCCESS;
    if (!*error.text)
        mep_host_mpi_finish(status);
    return status;
}

int mep_info_preflight(int argc, char **argv)
{
    static mep_settings_t settings;
    mep_sheet_t sheet = {.out = stdout};
    mep_launch_t job = mep_launch_find();
    mep_setting_message_t error;

    for (int i = 1; i < argc; i++) {
        sheet.as_json = strcmp(argv[i], "--json") == 0;
        if (!sheet.as_json) {
            mep_log_error("\"%s\" is not an option; see multiep-info --help", argv[i]);
            return MEP_EXIT_USAGE;
        }
    }
    if (!mep_settings_load(&settings, &error))
        mep_sheet_problem(&sheet, true, error.text, "correct it, or unset it");
    if (job.rank <= 0)
        mep_settings_warn_unknown();

    if (!mep_launch_is_parallel(&job))
        return check(&sheet, &settings, &(mep_bootstrap_t){0});
    return check_in_job(&sheet, &settings, &job);
}
