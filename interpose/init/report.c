#include "interpose/init/report.h"

#include "interpose/process/job.h"
#include "interpose/profile/collectives.h"
#include "interpose/profile/gather.h"
#include "interpose/profile/observe.h"
#include "interpose/watchdog/watcher.h"

void mep_report_open(void)
{
    mep_job.engine.note_idle = mep_observe_idle;
    if (mep_job.reporting)
        mep_gather_open();
    mep_observe_open(mep_job.reporting);
    mep_gather_start_clock();
    mep_watcher_start();
}

void mep_report_enter_finalize(void)
{
    mep_call_t finalize = {.id = MEP_CALL_Finalize,
                           .blocks = true,
                           .address = {.dest = MEP_ABSENT, .source = MEP_ABSENT}};

    mep_gather_stop_clock();
    mep_observe_close();
    mep_activity_enter(mep_activity_self(), &finalize);
}

void mep_report_close(void)
{
    if (mep_job.reporting)
        mep_collectives_close();
    mep_watcher_stop();
    if (mep_job.reporting)
        mep_gather_and_write();
}
