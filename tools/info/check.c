/* multiep-info check: what a job would find on this node, and under mpirun between nodes. */
#include "tools/info/check.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "tools/info/commands.h"
#include "tools/info/host_mpi.h"

/* A launcher ends the job when a rank fails, which must not cut off rank 0's output. */
enum { GRACE_SECONDS = 2 };

static void show_settings(mep_printer_t *printer, const mep_settings_t *settings)
{
    mep_printer_section(printer, "settings", "Settings");
    for (int id = 0; id < MEP_SETTING_COUNT; id++) {
        const mep_setting_t *setting = &settings->of[id];

        mep_printer_row(printer, mep_setting_info[id].name);
        mep_printer_text(printer, "value", "%s", setting->text);
        mep_printer_text(printer, "source", "%s", setting->source ? setting->source : "default");
    }
}

/* The size of `job` is 0 unless MPI is running. */
static int check(mep_printer_t *printer, const mep_settings_t *settings, const mep_bootstrap_t *job)
{
    mep_survey_t *survey = mep_survey_open(settings);

    mep_info_show_mpis(printer);
    show_settings(printer, settings);
    mep_info_show_network(printer, survey, MEP_MAX(job->size, 1));
    mep_info_show_node(printer, survey);
    mep_info_show_offloads(printer, settings);
    if (job->size > 1) {
        mep_info_show_differences(printer, job, survey);
        mep_info_show_links(printer, job, settings);
    }
    mep_survey_close(survey);
    return mep_printer_finish(printer);
}

static int check_in_job(mep_printer_t *printer, const mep_settings_t *settings,
                        const mep_launch_t *job)
{
    mep_bootstrap_t bootstrap = {0};
    mep_words_t error = mep_host_mpi_start(job, settings, &bootstrap);

    if (*error.text && job->rank != 0) {
        sleep(GRACE_SECONDS);
        mep_log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    if (*error.text)
        mep_printer_problem(printer, true,
                            mep_words("the links were not tried: %s", error.text).text,
                            "remove that cause, and run this again");
    if (bootstrap.rank != 0)
        printer->out = fopen("/dev/null", "we");

    int status = check(printer, settings, &bootstrap);
    fflush(printer->out);
    status = bootstrap.rank == 0 ? status : EXIT_SUCCESS;
    if (!*error.text)
        mep_host_mpi_finish(status);
    return status;
}

int mep_info_check(int argc, char **argv)
{
    static mep_settings_t settings;
    mep_printer_t printer = {.out = stdout};
    mep_launch_t job = mep_launch_find();
    mep_setting_message_t error;

    for (int i = 1; i < argc; i++) {
        printer.as_json = strcmp(argv[i], "--json") == 0;
        if (!printer.as_json) {
            mep_log_error("\"%s\" is not an option; see multiep-info --help", argv[i]);
            return MEP_EXIT_USAGE;
        }
    }
    if (!mep_settings_load(&settings, &error))
        mep_printer_problem(&printer, true, error.text, "correct it, or unset it");
    if (job.rank <= 0)
        mep_settings_warn_unknown();

    if (!mep_launch_is_parallel(&job))
        return check(&printer, &settings, &(mep_bootstrap_t){0});
    return check_in_job(&printer, &settings, &job);
}
