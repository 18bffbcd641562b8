#include "interpose/init/init.h"

#include <fenv.h>
#include <stdlib.h>

#include "interpose/coll/offloads.h"
#include "interpose/coll/policy.h"
#include "interpose/construct/create.h"
#include "interpose/init/agree.h"
#include "interpose/init/network.h"
#include "interpose/init/room.h"
#include "interpose/init/summary.h"
#include "interpose/init/survey.h"
#include "interpose/p2p/proxy.h"
#include "interpose/process/exchange.h"
#include "interpose/process/host_progress.h"
#include "interpose/process/thread_id.h"
#include "interpose/profile/collectives.h"
#include "interpose/profile/gather.h"
#include "interpose/profile/observe.h"
#include "interpose/request/composite.h"
#include "interpose/type/type.h"
#include "interpose/watchdog/watchdog.h"
#include "lib/base/log.h"
#include "lib/endpoint/engine.h"
#include "lib/pin/apply.h"
#include "lib/pin/watch.h"
#include "lib/transport/shm/cross_memory.h"

static enum { UNSEEN, IN_HOST_INIT, STARTED } phase;
static mep_setting_message_t bad_setting;
static bool settings_are_good;
static int shutdown_key;

static void abort_job(void)
{
    HOST(Abort)(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* The background thread moves our messages while this one waits in the MPI library. */
static void quiesce_all_ranks(void)
{
    mep_spreader_stop(&mep_job.spreader);
    mep_exchange_barrier();
    /* Freed requests may still be under way, and a frame may be the cause of another. Ranks look at
     * different moments, so one quiet round could have missed a frame and its answer. */
    for (int quiet_rounds = 0; quiet_rounds < 2;) {
        mep_outstanding_t outstanding = mep_engine_quiesce(&mep_job.engine);

        mep_exchange_reduce(&outstanding, 2, MPI_INT64_T, MPI_SUM, mep_job.world);
        quiet_rounds = outstanding.busy || outstanding.frames_in_flight ? 0 : quiet_rounds + 1;
    }
}

static void shut_down(void)
{
    mep_host_progress_remove_hook();
    mep_gather_stop_clock();
    mep_observe_close();
    mep_activity_enter(mep_activity_self(), &(mep_call_t){.id = MEP_CALL_Finalize});
    if (mep_job.carrying)
        quiesce_all_ranks();
    if (mep_job.reporting)
        mep_collectives_close();
    mep_watchdog_stop();
    if (mep_job.reporting)
        mep_gather_and_write();
    if (mep_job.carrying) {
        mep_background_stop(&mep_job.engine);
        mep_job_network_stop();
        mep_proxies_close();
    }
    mep_summary_at_exit();
    mep_comms_close();
    if (mep_job.tracking) {
        mep_job.tracking = false;
        mep_types_close();
        /* Callbacks of datatypes are still to come, and may end requests. */
        mep_requests_cancel_all();
        mep_engine_close(&mep_job.engine);
    }
    HOST(Comm_free)(&mep_job.world);
}

/* Start-up and shutdown do all of our floating-point arithmetic, and start our threads. Neither
 * may raise the program's traps or flags. */
static void with_quiet_arithmetic(void (*step)(void))
{
    fenv_t programs;

    feholdexcept(&programs);
    step();
    fesetenv(&programs);
}

/* The MPI library deletes this attribute after all of the program's, whose callbacks may
 * communicate. */
static int on_finalize(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    with_quiet_arithmetic(shut_down);
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag)
{
    (void)comm, (void)key, (void)extra, (void)value, (void)copy;
    *flag = 0;
    return MPI_SUCCESS;
}

static void learn_about_world(void)
{
    MPI_Comm parent;
    int *tag_limit, found;

    HOST(Comm_rank)(MPI_COMM_WORLD, &mep_job.rank);
    HOST(Comm_size)(MPI_COMM_WORLD, &mep_job.size);
    HOST(Comm_get_attr)(MPI_COMM_WORLD, MPI_TAG_UB, &tag_limit, &found);
    HOST(Comm_get_parent)(&parent);
    mep_job.tag_limit = found ? *tag_limit : INT_MAX;
    mep_job.spawned = parent != MPI_COMM_NULL;
    mep_log_init(mep_job.rank, mep_job.settings.of[MEP_SET_VERBOSE].number, abort_job);
}

static void open_endpoints(int count)
{
    mep_engine_t *engine = &mep_job.engine;
    const mep_share_t *share = &engine->fabric.segment.share;

    mep_engine_open(engine, &mep_job.bootstrap, count);
    if (mep_job.settings.of[MEP_SET_SINGLE_COPY].number)
        mep_cross_memory_offer(&engine->fabric.segment);
    mep_room_check_addresses(count);
    mep_host_progress_open();
    engine->waits_in_host = mep_activity_waits_in_host;
    /* A send has no status, so this request can stand for receives from nobody too. */
    mep_request_sent()->envelope = (mep_envelope_t){0, MPI_PROC_NULL, MPI_ANY_TAG};
    if (mep_job.carrying && share->isolated_rank >= 0)
        mep_job_fall_back(share->isolated_rank,
                          "this rank cannot share memory with the others on its machine, so their "
                          "messages take a slower way: %s",
                          share->isolated_reason);
    if (mep_job.carrying) {
        mep_job_network_start();
        mep_spreader_open(&mep_job.spreader, engine,
                          (unsigned)mep_job.settings.of[MEP_SET_CHURN].number);
        mep_proxies_open();
        mep_background_start(engine);
    }
    mep_job.tracking = true;
    mep_composites_init();
    mep_types_open();
}

static void start_observing(void)
{
    mep_job.engine.note_idle = mep_observe_idle;
    if (mep_job.reporting) {
        mep_job.engine.note_poll = mep_observe_poll;
        mep_gather_open(mep_survey_host_name(), mep_job_network_provider());
    }
    mep_observe_open(mep_job.reporting);
    mep_gather_start_clock();
    mep_watchdog_start();
}

static void start(void)
{
    phase = STARTED;
    learn_about_world();
    if (mep_job.rank == 0 && !mep_job.spawned)
        mep_settings_warn_unknown();
    mep_thread_id_init();
    mep_agree_on_presence();
    mep_job_connect();

    int endpoints = mep_agree_on_job(settings_are_good ? NULL : &bad_setting);
    mep_room_check_threads_and_files();
    if (mep_job.carrying || mep_job.shadow_count)
        open_endpoints(endpoints);
    mep_summary_at_start();
    mep_comms_open();
    mep_watch_start();
    mep_coll_policy_agree();
    start_observing();
    if (mep_job.carrying)
        mep_host_progress_add_hook();
    HOST(Comm_create_keyval)(copy_nothing, on_finalize, &shutdown_key, NULL);
    HOST(Comm_set_attr)(MEP_HOST_LAST_COMM, shutdown_key, NULL);
}

/* A bad setting is reported later, when the ranks can agree on who says so. */
static void prepare(void)
{
    phase = IN_HOST_INIT;
    mep_host_find();
    settings_are_good = mep_settings_load(&mep_job.settings, &bad_setting) &&
                        mep_pin_in_process(&mep_job.settings, &bad_setting);
    if (mep_job.settings.of[MEP_SET_MAP].number != MEP_MAP_OFF) {
        /* The kernel takes some 10 ms over this once the MPI library has started its threads. */
        mep_lock_enable_bias();
        /* On Intel MPI this removes the MPI library's locks, which passed calls still need. */
        unsetenv("I_MPI_THREAD_SPLIT");
        mep_job_network_prepare();
    }
    mep_offloads_steer();
}

/* False if this is no first start: the MPI library's MPI_Init calls its MPI_Init_thread, or the
 * program errs. */
static bool prepare_if_first(void)
{
    if (phase != UNSEEN)
        return false;
    with_quiet_arithmetic(prepare);
    return true;
}

int mep_init(int *argc, char ***argv)
{
    bool first = prepare_if_first();
    int error = HOST(Init)(argc, argv);

    if (first && error == MPI_SUCCESS)
        with_quiet_arithmetic(start);
    return error;
}

int mep_init_thread(int *argc, char ***argv, int required, int *provided)
{
    bool first = prepare_if_first();
    int error = HOST(Init_thread)(argc, argv, required, provided);

    if (first && error == MPI_SUCCESS)
        with_quiet_arithmetic(start);
    return error;
}

int mep_finalize(void)
{
    mep_host_progress_remove_hook();
    return HOST(Finalize)();
}

static void learn_while_off(void)
{
    mep_settings_load(&mep_job.settings, &bad_setting);
    learn_about_world();
}

void mep_init_while_off(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, learn_while_off);
}

__attribute__((destructor)) static void tell_if_unused(void)
{
    if (phase != UNSEEN || mep_launch_find().rank != 0 || mep_settings_say_off())
        return;
    if (MEP_LOAD_RELAXED(&mep_host.found)) {
        if (mep_activity_any_communicated())
            mep_log_note("nothing was carried: the program never called MPI_Init, and the "
                         "communicators of an MPI_Session are left to the host");
        return;
    }

    const char *why = mep_host_why_bypassable();
    if (why && mep_host_has_run())
        mep_log_warning("MPI ran, but multiep saw none of its calls, since %s", why);
}
