#include "lib/pin/apply.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/pin/decide.h"
#include "lib/pin/places.h"
#include "lib/pin/rank.h"
#include "lib/sys/words.h"

static mep_words_t summary;

const char *mep_pin_summary(void)
{
    return summary.text;
}

/* What the user asked for by name must be done; auto may fall back. False if the job must end. */
static bool fall_back(const mep_decision_t *decision, const mep_settings_t *settings,
                      mep_setting_message_t *error)
{
    bool asked = mep_plan_policy(settings->of[MEP_SET_PIN].text) != MEP_PIN_AUTO ||
                 settings->of[MEP_SET_GPU].number;

    if (asked || settings->of[MEP_SET_STRICT].number)
        return false;
    summary = mep_words("none: %s", error->text);
    if (decision->job.rank == 0)
        mep_log_note("nothing is pinned: %s; MULTIEP_PIN=off silences this", error->text);
    return true;
}

/* Some versions of srun ignore the count that sbatch was given. `threads` may be 0. */
static bool warn_if_srun_gave_too_few(const mep_launch_t *job, int cpus, int threads)
{
    int wanted = MEP_MAX(threads, mep_launch_number("SLURM_CPUS_PER_TASK", 0));

    if (job->launcher != MEP_LAUNCHER_SLURM || wanted <= cpus)
        return false;
    setenv(MEP_PIN_WARNED, "1", 1);
    if (job->rank == 0)
        mep_log_warning("oversubscribed: srun gave %d CPU(s) to %d thread(s); give it the count "
                        "with srun -c %d, which it may not inherit from sbatch",
                        cpus, wanted, wanted);
    return true;
}

static void warn_if_oversubscribed(const mep_decision_t *decision)
{
    const mep_placement_t *placement = decision->placement;
    const mep_launch_t *job = &decision->job;
    int cpus = placement->zone_cpus;
    bool unclear = decision->daemon.binding == MEP_CPU_BINDING_UNCLEAR;
    /* The binding is never unclear on mpirun's node, which has rank 0. So the first rank of the
     * next node reports that case. */
    bool reports = unclear ? job->local_rank == 0 && job->rank <= job->local_ranks : job->rank == 0;
    /* The rank would get one thread, where those on mpirun's node get more. */
    bool falls_short = unclear && cpus == 1 && !mep_decision_asked_threads();

    if (warn_if_srun_gave_too_few(job, cpus, placement->threads) ||
        !(mep_placement_is_oversubscribed(placement) || falls_short))
        return;
    setenv(MEP_PIN_WARNED, "1", 1);
    if (reports && unclear)
        mep_log_warning("on this node Open MPI's binding to %d CPU(s) is kept, because nothing "
                        "shows whether it is the default; give mpirun --map-by slot:PE=THREADS, "
                        "or --bind-to none with MULTIEP_PIN=compact",
                        cpus);
    else if (reports)
        mep_log_warning(
            "oversubscribed: %d rank(s) of %d thread(s) share %d CPU(s); use fewer ranks or a "
            "lower OMP_NUM_THREADS, or give the job more CPUs",
            placement->zone_ranks, placement->threads, cpus);
}

static bool choose_gpu(const mep_decision_t *decision, const mep_settings_t *settings,
                       mep_setting_message_t *error)
{
    const mep_setting_t *setting = &settings->of[MEP_SET_GPU];
    const mep_device_t *gpu = decision->placement->gpu, *nic = decision->placement->nic;

    if (setting->number == MEP_GPU_OFF)
        return true;
    if (!gpu) {
        snprintf(error->text, sizeof error->text,
                 "MULTIEP_GPU=%.20s, but no NVIDIA or AMD GPU is visible on this node",
                 setting->text);
        if (decision->job.rank == 0 && !settings->of[MEP_SET_STRICT].number)
            mep_log_warning("%s", error->text);
        return !settings->of[MEP_SET_STRICT].number;
    }
    if (setting->number == MEP_GPU_NEAREST)
        setenv(decision->gpus.variable, gpu->name, 1);
    if (decision->gpus.needs_pci_order)
        setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    mep_words_add(&summary, "; ", "GPU %s", gpu->name);
    if (nic) {
        setenv(MEP_PIN_NIC, nic->pci, 1);
        mep_words_add(&summary, "; ", "NIC %s", nic->name);
    }
    return true;
}

/* OpenBLAS may count its CPUs before OpenMP narrows the main thread. A wider mask would then turn
 * on its threads on top of OpenMP's, and the two would spin on each other's cores. */
static void keep_blas_as_it_was(const mep_decision_t *decision)
{
    int given = mep_cpus_count(&decision->own);

    if (decision->widens && given < decision->placement->threads && !getenv("GOTO_NUM_THREADS"))
        setenv("OPENBLAS_NUM_THREADS", mep_words("%d", given).text, 0);
}

static bool pin_next_program(const mep_decision_t *decision, mep_setting_message_t *error)
{
    const mep_placement_t *placement = decision->placement;
    mep_cpus_text_t share = mep_cpus_format(&placement->share);

    if (!mep_cpus_bind_thread(0, &placement->share)) {
        snprintf(error->text, sizeof error->text, "the kernel refuses CPUs %.300s: %s", share.text,
                 strerror(errno));
        return false;
    }
    if (!decision->pins_threads) {
        summary = mep_words("the rank is on CPU(s) %s", share.text);
        return true;
    }
    warn_if_oversubscribed(decision);
    if (mep_decision_asked_threads())
        keep_blas_as_it_was(decision);
    else
        setenv("OMP_NUM_THREADS", mep_words("%d", placement->threads).text, 1);
    if (!placement->floats)
        mep_places_export(decision);
    setenv(MEP_PIN_BACKGROUND, mep_cpus_format(&placement->background).text, 1);
    summary = mep_words("%d thread(s) %s CPU(s) %s%s", placement->threads,
                        placement->floats ? "floating on" : "pinned to", share.text,
                        decision->widens ? ", in place of Open MPI's default binding" : "");
    return true;
}

/* By now the OpenMP runtime has read its variables, so only the rank as a whole can move. */
static bool pin_running_program(const mep_decision_t *decision, mep_setting_message_t *error)
{
    const mep_placement_t *placement = decision->placement;
    bool openmp = mep_rank_has_openmp();
    /* With fewer CPUs than it counted at its start, an OpenMP runtime's threads would spin on the
     * CPUs that the others need. */
    bool moves = !(openmp && mep_decision_openmp_binds()) &&
                 (decision->widens || !openmp || !mep_placement_is_oversubscribed(placement));
    bool complete = !openmp || (moves && (placement->floats || placement->place_count == 1));

    (void)error;
    if (moves)
        mep_rank_move(&placement->share);
    summary = mep_words(moves ? "the rank floats on CPU(s) %s" : "none, on CPU(s) %s",
                        mep_cpus_format(mep_rank_cpus()).text);
    if (!complete && decision->job.rank == 0)
        mep_log_note(
            "%s not pinned, because OpenMP started before multiep; for that, use the launcher: "
            "mpirun multiep ./app",
            moves ? "ranks are placed, but their threads are" : "ranks and threads are");
    if (mep_decision_asked_threads())
        warn_if_oversubscribed(decision);
    return true;
}

static bool place(mep_decision_t *decision, const mep_settings_t *settings,
                  bool (*pin)(const mep_decision_t *, mep_setting_message_t *),
                  mep_setting_message_t *error)
{
    bool done = mep_decision_make(decision, settings, error);

    if (done && decision->placement && decision->pins)
        done = pin(decision, error);
    else if (done)
        summary = mep_words(decision->skip_reason ? "left to %s" : "off", decision->skip_reason);
    if (!decision->pins_threads)
        warn_if_srun_gave_too_few(&decision->job, mep_cpus_count(&decision->own), 0);
    if (!done)
        done = fall_back(decision, settings, error);
    else if (decision->placement)
        done = choose_gpu(decision, settings, error);
    mep_decision_free(decision);
    return done;
}

bool mep_pin_before_exec(const mep_settings_t *settings, const mep_launch_t *job,
                         const char *skip_reason, mep_setting_message_t *error)
{
    mep_decision_t decision = {
        .job = *job, .own = mep_cpus_of_thread(0), .skip_reason = skip_reason};

    if (getenv(MEP_PIN_SUMMARY))
        return true;
    if (!place(&decision, settings, pin_next_program, error))
        return false;
    /* If the program starts the ranks itself, they are still to be placed. */
    if (job->launcher != MEP_LAUNCHER_NONE || decision.pins)
        setenv(MEP_PIN_SUMMARY, summary.text, 1);
    return true;
}

bool mep_pin_in_process(const mep_settings_t *settings, mep_setting_message_t *error)
{
    mep_decision_t decision = {.job = mep_launch_find(), .own = *mep_rank_cpus()};

    mep_rank_enable_widening(mep_plan_policy(settings->of[MEP_SET_PIN].text) != MEP_PIN_OFF);
    if (getenv(MEP_PIN_SUMMARY)) {
        summary = mep_words("%s", getenv(MEP_PIN_SUMMARY));
        /* A singleton starts the daemon that spawns its workers, and so hands them its variables.
         */
        if (decision.job.launcher == MEP_LAUNCHER_NONE) {
            mep_places_withdraw();
            unsetenv(MEP_PIN_BACKGROUND);
            setenv(MEP_PIN_SUMMARY, "left to the parent job", 1);
        }
        return true;
    }
    if (mep_rank_has_openmp())
        decision.default_threads = mep_cpus_count(&decision.own);
    return place(&decision, settings, pin_running_program, error);
}
