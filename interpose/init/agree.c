#include "interpose/init/agree.h"

#include <sched.h>
#include <unistd.h>

#include "config.h"
#include "interpose/init/survey.h"
#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "interpose/process/thread_id.h"
#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/log.h"
#include "lib/sys/launch.h"

/* Endpoints cost nothing until used, and nobody tells us how many pthreads will come. */
enum { FEWEST_DEFAULT_ENDPOINTS = 16 };

#define BUSY_WAIT (20 * MEP_MS)

static _Noreturn void fail_on_absence(const char *evidence)
{
    mep_fatal("some ranks lack multiep: %s. Start every rank through the launcher (mpirun ... "
              "multiep ./app), or forward the preload: mpirun -x LD_PRELOAD with Open MPI, -genv "
              "with MPICH. If ranks are only slow to start, raise MULTIEP_CONNECT_TIMEOUT",
              evidence);
}

static bool completes_within(MPI_Request *request, uint64_t limit)
{
    uint64_t start = mep_clock_now();

    for (int done = 0; HOST(Test)(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        uint64_t waited = mep_clock_now() - start;

        if (waited > limit)
            return false;
        if (waited > BUSY_WAIT)
            usleep(100);
        else
            sched_yield();
    }
    return true;
}

void mep_agree_on_presence(void)
{
    /* Static, since the host still holds it if we give up. */
    static int64_t marks[2];
    int64_t mark = (int64_t)(mep_hash_text(MEP_WIRE_VERSION, PACKAGE_VERSION) >> 1);
    uint64_t seconds = (uint64_t)mep_job.settings.of[MEP_SET_CONNECT_TIMEOUT].number;
    MPI_Request request;

    /* Non-blocking, so that we can give up. */
    marks[0] = mark;
    marks[1] = -mark;
    HOST(Iallreduce)(MPI_IN_PLACE, marks, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
    if (!completes_within(&request, seconds * MEP_SECOND))
        fail_on_absence("they did not answer in MPI_Init");
    if (marks[0] != mark || marks[1] != -mark)
        fail_on_absence("they answered wrongly in MPI_Init, or run another version of it");
}

/* Each field is replaced by its maximum over the ranks. */
typedef struct {
    int bad_setting, failed_check, bypassable, gpu_buffers; /* see lowest_rank() */
    int threaded, unthreaded, map_given, strict, reporting;
    int endpoints, threads, cpus;
    int highest[MEP_SETTING_COUNT], lowest_negated[MEP_SETTING_COUNT];
} votes_t;

/* A vote whose maximum is 0 for nobody, and otherwise tells the lowest rank that cast it. */
static int vote_if(bool condition)
{
    return condition ? mep_job.size - mep_job.rank : 0;
}

static int lowest_rank(int vote)
{
    return mep_job.size - vote;
}

/* An alias on some ranks must not make an error of two words for the same thing. */
static int shared_value(mep_setting_id_t id)
{
    int number = mep_job.settings.of[id].number;

    return id == MEP_SET_MAP && number == MEP_MAP_AUTO ? MEP_MAP_COMM : number;
}

static votes_t cast_votes(bool bad_setting, bool failed_check)
{
    const mep_setting_t *of = mep_job.settings.of;
    /* If the launcher does not tell, there are only more unused endpoints. */
    int local_ranks = MEP_MAX(mep_launch_find().local_ranks, 1);
    int level;

    HOST(Query_thread)(&level);
    votes_t votes = {.bad_setting = vote_if(bad_setting),
                     .failed_check = vote_if(failed_check),
                     .bypassable = vote_if(mep_host_why_bypassable()),
                     .gpu_buffers = vote_if(of[MEP_SET_BUFFERS].number == MEP_BUFFERS_AUTO &&
                                            mep_survey_gpu_buffers()),
                     .threaded = level == MPI_THREAD_MULTIPLE,
                     .unthreaded = level != MPI_THREAD_MULTIPLE,
                     .map_given = of[MEP_SET_MAP].number != MEP_MAP_AUTO,
                     .strict = of[MEP_SET_STRICT].number,
                     .reporting = mep_job.rank == 0 && *of[MEP_SET_REPORT].text && !mep_job.spawned,
                     .endpoints = of[MEP_SET_ENDPOINTS].number,
                     .threads = mep_thread_id_limit(),
                     .cpus = (int)sysconf(_SC_NPROCESSORS_ONLN) / local_ranks};

    for (mep_setting_id_t id = 0; id < MEP_SETTING_COUNT; id++) {
        votes.highest[id] = shared_value(id);
        votes.lowest_negated[id] = -shared_value(id);
    }
    return votes;
}

static void refuse_disagreement(const votes_t *votes)
{
    for (mep_setting_id_t id = 0; id < MEP_SETTING_COUNT; id++) {
        if (!mep_setting_info[id].shared || votes->highest[id] == -votes->lowest_negated[id])
            continue;
        if (mep_job.rank == 0)
            mep_log_error("ranks disagree on %s: some have %s, and some %s. Give all the same "
                          "value; Open MPI forwards a variable only with mpirun -x",
                          mep_setting_info[id].name,
                          mep_setting_choice(id, -votes->lowest_negated[id]).text,
                          mep_setting_choice(id, votes->highest[id]).text);
        mep_job_fail();
    }
}

static int next_prime(int number)
{
    for (int factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return next_prime(number + 1);
    return number;
}

static int choose_endpoint_count(const votes_t *votes)
{
    if (votes->endpoints != MEP_AUTO)
        return votes->endpoints;
    if (!votes->threaded && !votes->map_given)
        return 1;

    /* One more than the threads, for MPI_COMM_WORLD. */
    int count = MEP_MAX(MEP_MAX(votes->threads, votes->cpus) + 1, FEWEST_DEFAULT_ENDPOINTS);
    /* Programs space their threads' tags by round numbers, which must not share a remainder. */
    if (mep_job.map == MEP_MAP_TAG)
        count = next_prime(count);
    return MEP_MIN(count, MEP_MAX_ENDPOINTS);
}

/* Shadows, unlike endpoints, each cost a communicator of the host. */
static int choose_shadow_count(const votes_t *votes)
{
    int wanted = votes->endpoints != MEP_AUTO ? votes->endpoints : FEWEST_DEFAULT_ENDPOINTS;

    return mep_job.map == MEP_MAP_THREAD ? MEP_MAX(wanted, votes->threads) : 0;
}

static const char *why_not_carrying(const votes_t *votes)
{
    if (votes->failed_check)
        return "the MPI library failed the start-up self-check; rebuild multiep against it";
    if (votes->bypassable)
        return "some calls could go around multiep";
    if (mep_job.map == MEP_MAP_OFF)
        return "MULTIEP_MAP is off; unset it to use endpoints";
    if (mep_job.settings.of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_HOST)
        return "MULTIEP_TRANSPORT is host; unset it to use endpoints";
    return NULL;
}

/* A report would hang too, since it adds messages of its own to some calls. */
static void step_aside_for_bypass(int reporter)
{
    const char *why = mep_job.rank == reporter ? mep_host_why_bypassable() : "";

    if (mep_job.strict)
        mep_job_fall_back(reporter, "%s", why);
    if (mep_job.rank == reporter)
        mep_log_note("the MPI library carries everything%s, since %s",
                     mep_job.reporting ? " and there is no report" : "", why);
    mep_job.reporting = false;
    mep_job.has_stepped_aside = true;
}

int mep_agree_on_job(const mep_setting_message_t *bad_setting)
{
    bool off = mep_job.settings.of[MEP_SET_MAP].number == MEP_MAP_OFF;
    const char *flaw = off ? NULL : mep_survey_self_check();
    votes_t votes = cast_votes(bad_setting != NULL, flaw != NULL);

    mep_exchange_reduce(&votes, sizeof votes / sizeof(int), MPI_INT, MPI_MAX, mep_job.world);
    if (votes.bad_setting) {
        if (bad_setting && mep_job.rank == lowest_rank(votes.bad_setting))
            mep_log_error("%s", bad_setting->text);
        mep_job_fail();
    }
    refuse_disagreement(&votes);

    mep_job.threaded = votes.threaded;
    mep_job.mixed_levels = votes.threaded && votes.unthreaded;
    mep_job.strict = votes.strict;
    mep_job.reporting = votes.reporting;
    mep_job.map = votes.failed_check || votes.bypassable ? MEP_MAP_OFF
                                                         : (mep_map_t)votes.highest[MEP_SET_MAP];
    mep_job.spreads = !votes.map_given;
    mep_job.shadow_count = choose_shadow_count(&votes);
    mep_job.why_not_carrying = why_not_carrying(&votes);
    mep_job.carrying = !mep_job.why_not_carrying;
    mep_job.has_gpu_buffers = mep_job.carrying && votes.gpu_buffers;
    if (mep_job.has_gpu_buffers)
        mep_job.why_not_carrying = "the MPI library may be GPU-aware and a GPU is present; if no "
                                   "GPU pointer reaches MPI, set MULTIEP_BUFFERS=host";
    if (votes.bypassable && (!off || votes.reporting))
        step_aside_for_bypass(lowest_rank(votes.bypassable));
    else if (votes.failed_check)
        mep_job_fall_back(lowest_rank(votes.failed_check),
                          "multiep is off, since %s fails the self-check: %s. Rebuild multiep "
                          "against this MPI",
                          mep_survey_host_name(), flaw ? flaw : "");
    else if (mep_job.has_gpu_buffers && votes.strict)
        mep_job_fall_back(0, "%s", mep_job.why_not_carrying);
    return choose_endpoint_count(&votes);
}
