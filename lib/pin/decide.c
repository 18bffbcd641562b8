#include "lib/pin/decide.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/memory.h"
#include "lib/pin/cores.h"
#include "lib/pin/mask_exchange.h"

/* Ranks start within milliseconds of each other, so this is spent only when some never come. */
enum { MASK_EXCHANGE_TIMEOUT_MS = 1000 };

static const char *unless_blank(const char *variable)
{
    const char *text = getenv(variable);

    text = text ? text + strspn(text, " \t") : "";
    return *text ? text : NULL;
}

int mep_decision_asked_threads(void)
{
    long threads = 1;
    char *end;

    for (const char *text = unless_blank("OMP_NUM_THREADS"); text; text++) {
        long level = strtol(text, &end, 10);

        if (level <= 0)
            break;
        threads = MEP_MIN(threads * MEP_MIN(level, MEP_PLAN_MAX_THREADS), MEP_PLAN_MAX_THREADS);
        if (!(text = strchr(end, ',')))
            return (int)threads;
    }
    return 0;
}

const char *mep_decision_openmp_places(void)
{
    static const char *const variables[] = {"OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"};

    for (size_t i = 0; i < MEP_COUNT_OF(variables); i++)
        if (unless_blank(variables[i]))
            return variables[i];
    return NULL;
}

bool mep_decision_openmp_binds(void)
{
    const char *text = unless_blank("OMP_PROC_BIND");

    return text && strncasecmp(text, "false", strlen("false")) != 0;
}

mep_pin_t mep_decision_policy(const mep_settings_t *settings)
{
    mep_pin_t pin = mep_plan_policy(settings->of[MEP_SET_PIN].text);

    return pin == MEP_PIN_AUTO && mep_decision_openmp_binds() ? MEP_PIN_COMPACT : pin;
}

static const char *find_skip_reason(const mep_decision_t *decision, mep_gpu_choice_t gpu)
{
    if (decision->skip_reason)
        return decision->skip_reason;
    if (mep_decision_openmp_places())
        return mep_decision_openmp_places();
    if (unless_blank("OMP_PROC_BIND") && !mep_decision_openmp_binds())
        return "OMP_PROC_BIND=false";
    if (decision->daemon.binding == MEP_CPU_BINDING_NONE)
        return "--bind-to none";
    /* OpenMP and other pools then size themselves by the mask, so any change would be felt. But
     * under OMP_PROC_BIND, ranks that share a mask would all start on its first core. */
    if (!decision->pins_threads && !mep_decision_openmp_binds() && gpu == MEP_GPU_OFF)
        return "the job's launcher, since OMP_NUM_THREADS is unset";
    return NULL;
}

/* Fills in what each local rank was given. False if that is not known for all of them. */
static bool find_masks(const mep_decision_t *decision, const mep_plan_request_t *request,
                       mep_cpus_t masks[])
{
    const mep_daemon_t *daemon = &decision->daemon;
    const mep_topology_t *topology = &decision->topology;
    mep_cpus_t own = decision->widens ? daemon->cpus : decision->own;
    bool unbound = mep_cpus_equal(&own, &daemon->cpus) || mep_cpus_within(&topology->all, &own);

    mep_cpus_intersect(&own, &topology->allowed);
    for (int rank = 0; rank < request->ranks; rank++)
        if (unbound || rank == decision->job.local_rank)
            masks[rank] = own;
    /* A single core cannot be divided, so it does not matter who else has it. */
    if (unbound || request->ranks == 1 ||
        (mep_cores_count(topology, &own) == 1 && request->gpu != MEP_GPU_NEAREST))
        return true;
    return mep_mask_exchange(&decision->job, daemon->pid, MASK_EXCHANGE_TIMEOUT_MS, masks);
}

/* The job may share its node, so it must not use more cores than it asked Slurm for. */
static bool exceeds_slurm_request(const mep_decision_t *decision, mep_plan_request_t *request)
{
    int asked = mep_launch_number("SLURM_CPUS_PER_TASK", 0);

    if (decision->job.launcher != MEP_LAUNCHER_SLURM || request->threads || !asked ||
        asked >= decision->plan.ranks[decision->job.local_rank].threads)
        return false;
    request->threads = asked;
    return true;
}

static bool make_plan(mep_decision_t *decision, mep_plan_request_t request,
                      mep_setting_message_t *error)
{
    mep_cpus_t *masks = mep_calloc((size_t)request.ranks, sizeof *masks);
    bool all_known = find_masks(decision, &request, masks);

    /* Without all masks, only the rank's number keeps the GPUs evenly loaded. */
    if (!all_known && request.gpu == MEP_GPU_NEAREST)
        request.gpu = MEP_GPU_RANK;
    request.given = masks;

    bool made = mep_plan_make(&decision->plan, &decision->topology, &request, error);
    if (made && exceeds_slurm_request(decision, &request)) {
        mep_plan_free(&decision->plan);
        made = mep_plan_make(&decision->plan, &decision->topology, &request, error);
    }
    free(masks);
    if (!made || !decision->plan.ranks[decision->job.local_rank].threads)
        return made;

    mep_placement_t *placement = decision->placement =
        &decision->plan.ranks[decision->job.local_rank];
    /* Pools size themselves by the main thread's mask. They must see no fewer cores than they could
     * have used without us, and no more: their threads would come on top of OpenMP's. */
    decision->defers_main_thread =
        request.pin == MEP_PIN_AUTO && mep_cores_count(&decision->topology, &decision->own) > 1;
    /* Ranks that missed the exchange may have the same mask, and would choose the same cores. */
    if (!all_known && request.pin == MEP_PIN_AUTO && placement->threads < placement->place_count) {
        placement->floats = true;
        placement->background = placement->share;
    }
    return true;
}

static bool check_job(const mep_launch_t *job, mep_setting_message_t *error)
{
    snprintf(error->text, sizeof error->text,
             job->local_ranks ? "this node has more ranks than can be placed"
                              : "the job's launcher does not say how many ranks this node has");
    return job->local_ranks > 0 && job->local_ranks <= MEP_PLAN_MAX_RANKS;
}

bool mep_decision_make(mep_decision_t *decision, const mep_settings_t *settings,
                       mep_setting_message_t *error)
{
    const char *threads = getenv("OMP_NUM_THREADS");
    mep_plan_request_t request = {
        .pin = mep_plan_policy(settings->of[MEP_SET_PIN].text),
        .list = settings->of[MEP_SET_PIN].text,
        .gpu = (mep_gpu_choice_t)settings->of[MEP_SET_GPU].number,
        .ranks = decision->job.local_ranks,
        .threads = mep_decision_asked_threads(),
    };

    decision->daemon = mep_daemon_find(&decision->job, &decision->own);
    decision->pins_threads = request.pin != MEP_PIN_AUTO || request.threads;
    decision->skip_reason =
        request.pin == MEP_PIN_AUTO ? find_skip_reason(decision, request.gpu) : NULL;
    decision->pins = request.pin != MEP_PIN_OFF && !decision->skip_reason;
    decision->widens = decision->pins && decision->daemon.binding == MEP_CPU_BINDING_DEFAULT &&
                       (decision->pins_threads || request.gpu != MEP_GPU_OFF);
    decision->nested = threads && strchr(threads, ',');
    if (!decision->pins && request.gpu != MEP_GPU_NEAREST)
        return true;
    if (!check_job(&decision->job, error) ||
        !mep_topology_load(&decision->topology, NULL, request.gpu != MEP_GPU_OFF, error))
        return false;

    if (request.gpu != MEP_GPU_OFF)
        decision->gpus =
            mep_gpus_find(&decision->topology, decision->topology.is_this_node ? "" : NULL);
    request.gpus = decision->gpus.visible;
    request.threads =
        MEP_MIN(request.threads ? request.threads : decision->default_threads,
                MEP_MIN(MEP_PLAN_MAX_THREADS, MEP_PLAN_MAX_ALL_THREADS / request.ranks));
    request.pin = decision->pins ? mep_decision_policy(settings) : MEP_PIN_OFF;
    return make_plan(decision, request, error);
}

void mep_decision_free(mep_decision_t *decision)
{
    mep_plan_free(&decision->plan);
    free(decision->gpus.visible.of);
    mep_topology_free(&decision->topology);
}
