#include "interpose/init/pinning.h"

#include <stdio.h>
#include <stdlib.h>

#include "interpose/process/job.h"
#include "lib/base/log.h"
#include "lib/pin/apply.h"
#include "lib/pin/oversubscription.h"

void mep_pinning_at_start(void)
{
    if (mep_job.rank == 0)
        mep_log_info("pinning: %s", mep_pin_summary());
    mep_watch_start();
}

/* Neighbours in the list that have one mask are counted together, as in "3x[0-7]". */
static void print_masks(mep_watched_list_t threads)
{
    char *text;
    size_t size;
    FILE *line = open_memstream(&text, &size);

    if (!line)
        return;
    for (int first = 0, end = 0; first < threads.count; first = end) {
        while (end < threads.count &&
               mep_cpus_equal(&threads.of[end].cpus, &threads.of[first].cpus))
            end++;
        fputc(' ', line);
        if (end - first > 1)
            fprintf(line, "%dx", end - first);
        fprintf(line, "[%s]", mep_cpus_format(&threads.of[first].cpus).text);
    }
    fclose(line);
    mep_log_info("CPUs of each thread, as the kernel has them:%s", text);
    free(text);
}

void mep_pinning_at_exit(void)
{
    mep_watched_list_t threads = mep_watch_finish();

    if (mep_job.settings.of[MEP_SET_VERBOSE].number)
        print_masks(threads);
    mep_oversubscription_check(&mep_job.bootstrap, threads);
}
