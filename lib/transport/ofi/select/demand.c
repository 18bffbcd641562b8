#include "lib/transport/ofi/select/demand.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/pin/rank.h"
#include "lib/sys/file.h"
#include "lib/transport/ofi/select/survey.h"

/* A rank's are bits, and the job's are their union. */
enum { ASKED_FOR = 1, THREADS = 2, SEVERAL_CORES = 4, FAULT = 8 };

typedef struct {
    uint8_t facts, nics;
} vote_t;

/* A rank that is not bound has its share of the node. */
static bool has_several_cores(int local_ranks)
{
    const mep_cpus_t *mask = mep_rank_cpus();
    mep_cpus_t core =
        mep_cpus_parse(mep_file_line("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                                     mep_cpus_next(mask, -1))
                           .text);
    int per_core = MEP_MAX(mep_cpus_count(&core), 1);

    return mep_cpus_count(mask) > 1 && !mep_cpus_within(mask, &core) &&
           sysconf(_SC_NPROCESSORS_ONLN) / per_core / local_ranks > 1;
}

static bool is_asked_for(const mep_survey_t *survey)
{
    const mep_setting_t *of = survey->settings->of;

    return survey->filter.required || of[MEP_SET_MAP].number != MEP_MAP_AUTO ||
           of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI ||
           of[MEP_SET_COLL].number == MEP_COLL_NATIVE;
}

static mep_words_t find_fault(const mep_survey_t *survey)
{
    const mep_nic_t *nic = mep_nics_fast(&survey->nics);

    if (!nic || nic->state == MEP_NIC_READY)
        return mep_survey_bad_interface(survey);
    return mep_words("this node has %s, but the MPI library will take a slower network: %s; %s",
                     mep_nic_kind_name(nic->kind), mep_nic_fault(nic).text, mep_nic_cure(nic));
}

static const char *why_none(const mep_settings_t *settings, vote_t job)
{
    if (settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_SHM)
        return "MULTIEP_TRANSPORT is shm";
    if (job.facts & ASKED_FOR)
        return NULL;
    if (!(job.facts & THREADS))
        return "no rank has MPI_THREAD_MULTIPLE";
    return job.nics && !(job.facts & SEVERAL_CORES)
               ? "the job has a fast NIC, and each rank one core"
               : NULL;
}

mep_demand_t mep_demand_agree(const mep_bootstrap_t *boot, const mep_settings_t *settings,
                              bool threads, int local_ranks)
{
    mep_survey_t *survey = mep_survey_open(settings);
    mep_demand_t demand = {.faulty_rank = -1, .fault = find_fault(survey)};
    vote_t *all = mep_calloc((size_t)boot->size, sizeof *all), job = {0};
    int facts = (is_asked_for(survey) ? ASKED_FOR : 0) | (threads ? THREADS : 0) |
                (has_several_cores(local_ranks) ? SEVERAL_CORES : 0) |
                (*demand.fault.text ? FAULT : 0);

    boot->allgather(boot, &(vote_t){(uint8_t)facts, survey->available.nics}, all, sizeof *all);
    for (int rank = boot->size - 1; rank >= 0; rank--) {
        job.facts |= all[rank].facts;
        job.nics |= all[rank].nics;
        demand.faulty_rank = all[rank].facts & FAULT ? rank : demand.faulty_rank;
    }
    demand.why_none = why_none(settings, job);
    demand.is_asked_for = job.facts & ASKED_FOR;
    demand.provider = job.nics ? mep_nic_provider((mep_nic_kind_t)__builtin_ctz(job.nics)) : NULL;
    free(all);
    mep_survey_close(survey);
    return demand;
}
