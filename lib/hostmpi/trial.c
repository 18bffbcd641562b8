#include "lib/hostmpi/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static mep_trial_t try_providers(mep_survey_t *survey, const char *intel_libdir)
{
    mep_trial_t trial = {{""}, ""};

    mep_survey_reveal_others(survey);
    if (intel_libdir)
        setenv("FI_PROVIDER_PATH",
               mep_words("%s:%s/../libfabric/lib/prov:%s/../../libfabric/lib/prov:"
                         "%s/../opt/mpi/libfabric/lib/prov",
                         intel_libdir, intel_libdir, intel_libdir, intel_libdir)
                   .text,
               0);
    if (mep_provider_load(intel_libdir) || !*mep_provider_names().text)
        return trial;
    mep_survey_query(survey, 1, false);
    survey->available.threads = true;

    mep_selection_t selection = mep_select(&survey->filter, &survey->available);
    if (selection.outcome == MEP_OUTCOME_CARRY)
        memcpy(trial.usable, survey->filter.names[selection.name], sizeof trial.usable);
    else if (selection.outcome == MEP_OUTCOME_ERROR)
        trial.error = mep_survey_explain(survey, selection, survey->available.nics);
    return trial;
}

/* In a child, since the first use of libfabric freezes its settings for the whole process. */
mep_trial_t mep_trial_run(mep_survey_t *survey, const char *intel_libdir)
{
    mep_trial_t trial = {{""}, ""};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return trial;
    pid_t child = fork();
    if (child == 0) {
        trial = try_providers(survey, intel_libdir);
        _exit(write(ends[1], &trial, sizeof trial) < 0);
    }
    close(ends[1]);
    if (child > 0) {
        struct pollfd result = {.fd = ends[0], .events = POLLIN};
        int milliseconds = 1000 * survey->settings->of[MEP_SET_CONNECT_TIMEOUT].number;

        if (TEMP_FAILURE_RETRY(poll(&result, 1, milliseconds)) <= 0)
            kill(child, SIGKILL);
        else if (read(ends[0], &trial, sizeof trial) != (ssize_t)sizeof trial)
            trial = (mep_trial_t){{""}, ""};
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    close(ends[0]);
    return trial;
}
