#include "lib/hostmpi/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static mep_provider_probe_t try_providers(mep_survey_t *survey, const char *intel_libdir)
{
    mep_provider_probe_t probe = {{""}, ""};

    mep_survey_reveal_others(survey);
    if (intel_libdir)
        setenv("FI_PROVIDER_PATH",
               mep_words("%s:%s/../libfabric/lib/prov:%s/../../libfabric/lib/prov:"
                         "%s/../opt/mpi/libfabric/lib/prov",
                         intel_libdir, intel_libdir, intel_libdir, intel_libdir)
                   .text,
               0);
    if (mep_provider_load(intel_libdir) || !*mep_provider_names().text)
        return probe;
    mep_survey_query(survey, 1, false);

    mep_selection_t selection = mep_select(&survey->filter, &survey->available);
    if (selection.outcome == MEP_OUTCOME_CARRY)
        memcpy(probe.usable, survey->filter.names[selection.name], sizeof probe.usable);
    else if (selection.outcome == MEP_OUTCOME_ERROR)
        probe.error = mep_survey_explain(survey, selection, survey->available.nics);
    return probe;
}

/* In a child, since the first use of libfabric freezes its settings for the whole process. */
mep_provider_probe_t mep_provider_probe(mep_survey_t *survey, const char *intel_libdir)
{
    mep_provider_probe_t probe = {{""}, ""};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return probe;
    pid_t child = fork();
    if (child == 0) {
        probe = try_providers(survey, intel_libdir);
        _exit(write(ends[1], &probe, sizeof probe) < 0);
    }
    close(ends[1]);
    if (child > 0) {
        struct pollfd result = {.fd = ends[0], .events = POLLIN};
        int milliseconds = 1000 * survey->settings->of[MEP_SET_CONNECT_TIMEOUT].number;

        if (TEMP_FAILURE_RETRY(poll(&result, 1, milliseconds)) <= 0)
            kill(child, SIGKILL);
        else if (read(ends[0], &probe, sizeof probe) != (ssize_t)sizeof probe)
            probe = (mep_provider_probe_t){{""}, ""};
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    close(ends[0]);
    return probe;
}
