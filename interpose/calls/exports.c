/* Turns each row of calls.def into an MPI_ function with its PMPI_ name. */
#include "interpose/calls/facts.h"
#include "interpose/coll/fast_path.h"
#include "interpose/coll/move.h"
#include "interpose/coll/reduce.h"
#include "interpose/comm/shadow.h"
#include "interpose/construct/create.h"
#include "interpose/construct/hints.h"
#include "interpose/init/init.h"
#include "interpose/p2p/bsend.h"
#include "interpose/p2p/fast_path.h"
#include "interpose/p2p/persistent.h"
#include "interpose/p2p/probe.h"
#include "interpose/profile/observe.h"
#include "interpose/request/complete.h"
#include "interpose/request/passed.h"
#include "interpose/watchdog/names.h"
#include "interpose/watchdog/watcher.h"
#include "lib/base/log.h"

MEP_NOINLINE static int missing(const char *name)
{
    mep_log_error("the program calls MPI_%s, which this MPI library lacks; use a newer one", name);
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_UNSUPPORTED_OPERATION);
}

#define PASS(name, arguments)                                          \
    (counter = mep_activity_pass_counter(mep_activity_current, &call), \
     mep_activity_note_passed(mep_activity_current, &call, counter,    \
                              MEP_LIKELY(HOST(name)) ? mep_host.name arguments : missing(#name)))

/* The ways. Each sets `error`, and may use the call's parameters by their names. */

/* The handler does it all. */
#define OWN(name, handler, arguments) error = handler arguments;

/* The host does it. */
#define WATCHED(name, handler, arguments) error = PASS(name, arguments);

/* The handler does it, or leaves it to the host. */
#define TRY_OR(otherwise, handler, arguments)      \
    if ((error = handler arguments) == MEP_PASS) { \
        otherwise                                  \
    }
#define TRY(name, handler, arguments) TRY_OR(WATCHED(name, , arguments), handler, arguments)

/* The host does it, and we take note. */
#define THEN(name, note, arguments)                     \
    if ((error = PASS(name, arguments)) == MPI_SUCCESS) \
        note;

/* The host does it, on the calling thread's lane of `comm`. */
#define COLLECTIVE(name, handler, arguments) \
    comm = mep_lane_of(comm);                \
    error = PASS(name, arguments);

/* Likewise, and what it starts will need the host to be called while we wait. */
#define ONGOING(name, handler, arguments) \
    mep_job_note_host_busy();             \
    COLLECTIVE(name, handler, arguments)

/* The handler carries it, or the host gets it on the caller's lane. */
#define NATIVE(name, handler, arguments) TRY_OR(COLLECTIVE(name, , arguments), handler, arguments)
#define COMM(name, handler, arguments) \
    TRY_OR(mep_passed_receive(source); COLLECTIVE(name, , arguments), handler, arguments)
#define SEND(name, handler, arguments) \
    TRY_OR(mep_passed_send(dest); COLLECTIVE(name, , arguments), handler, arguments)
#define SEND_INIT(name, handler, arguments) \
    TRY_OR(comm = mep_lane_of(comm);        \
           THEN(name, mep_passed_send_init(dest, *request), arguments), handler, arguments)

/* The host makes a communicator out of `comm`, and we adopt it. */
#define MAKE(name, hints, arguments) \
    comm = mep_lane_of(comm);        \
    THEN(name, error = mep_comm_adopt(call.comm, made, hints), arguments)

/* The host makes a communicator that stays its own. */
#define MAKE_JOINED(name, handler, arguments) THEN(name, mep_comm_forget(*made), arguments)
#define MAKE_FOREIGN(name, handler, arguments) \
    comm = mep_lane_of(comm);                  \
    MAKE_JOINED(name, handler, arguments)
#define MAKE_FROM_GROUP(name, handler, arguments) THEN(name, mep_comm_shun(*made), arguments)

/* clang-format off */

/* The way, between the marks that the stall watch reads. */
#define DEFINE_GENERAL(way, name, handler, parameters, arguments)                         \
    MEP_NOINLINE static int general_##name parameters                                     \
    {                                                                                     \
        const mep_call_t call = FACTS(name);                                              \
        uint64_t *counter __attribute__((unused));                                        \
        int error;                                                                        \
                                                                                          \
        if (call.freed_comm)                                                              \
            mep_names_set(*call.freed_comm, NULL);                                        \
        mep_activity_enter(mep_activity_current, &call);                                  \
        way(name, handler, arguments)                                                     \
        mep_activity_leave(mep_activity_current, &call);                                  \
        return error;                                                                     \
    }

/* For a thread's first call, and for all calls while a report is being made. */
#define DEFINE_OBSERVED(name, quick, parameters, arguments)                               \
    MEP_NOINLINE static int observed_##name parameters                                    \
    {                                                                                     \
        const mep_call_t call = FACTS(name);                                              \
        mep_visit_t visit;                                                                \
        mep_observe_begin(&visit, &call);                                                 \
        int error = quick;                                                                \
        error = error != MEP_PASS ? error : general_##name arguments;                     \
        mep_observe_end(&visit, error);                                                   \
        return error;                                                                     \
    }

/* What the way of most calls comes to when multiep is off. Only a call that must note its
 * request saves more than one register. */
#define DEFINE_BARE(name, parameters, arguments)                                          \
    MEP_INLINE int pass_##name parameters                                                 \
    {                                                                                     \
        const mep_call_t call = FACTS(name);                                              \
        mep_activity_t *self = mep_activity_current;                                      \
        MPI_Request *noted = mep_activity_pass(self, &call);                              \
        mep_activity_enter(self, &call);                                                  \
        int error = mep_activity_passed(noted, &call, mep_host.name arguments);           \
        mep_activity_leave(self, &call);                                                  \
        return error;                                                                     \
    }                                                                                     \
    MEP_NOINLINE static int pass_apart_##name parameters                                  \
    {                                                                                     \
        return pass_##name arguments;                                                     \
    }                                                                                     \
    MEP_INLINE int bare_##name parameters                                                 \
    {                                                                                     \
        return MAKES_REQUEST ? pass_apart_##name arguments : pass_##name arguments;       \
    }

/* No manner may make another pay for its registers, so this is hardly more than jumps. */
#define DEFINE_ENTRY(name, usual, bare, parameters, arguments)                            \
    MEP_EXPORT int MPI_##name parameters                                                  \
    {                                                                                     \
        if (MEP_LIKELY(mep_manner == MEP_MANNER_USUAL))                                   \
            return usual##name arguments;                                                 \
        if (MEP_LIKELY(mep_manner == MEP_MANNER_BARE && mep_host.name))                   \
            return bare##name arguments;                                                  \
        mep_observed_caller = __builtin_return_address(0);                                \
        return observed_##name arguments;                                                 \
    }                                                                                     \
    MEP_PROFILING_NAME(MPI_##name);

/* For a call that has work to do even when multiep is off. */
#define DEFINE_ALWAYS(way, name, handler, parameters, arguments)                          \
    DEFINE_GENERAL(way, name, handler, parameters, arguments)                             \
    DEFINE_OBSERVED(name, MEP_PASS, parameters, arguments)                                \
    DEFINE_ENTRY(name, general_, general_, parameters, arguments)

#define DEFINE_PLAIN(way, name, handler, parameters, arguments)                           \
    DEFINE_GENERAL(way, name, handler, parameters, arguments)                             \
    DEFINE_BARE(name, parameters, arguments)                                              \
    DEFINE_OBSERVED(name, MEP_PASS, parameters, arguments)                                \
    DEFINE_ENTRY(name, general_, bare_, parameters, arguments)

/* The inline form of the handler goes first. The rest is kept apart, to save it registers. */
#define DEFINE_QUICK(way, name, handler, parameters, arguments)                           \
    DEFINE_GENERAL(way, name, handler, parameters, arguments)                             \
    DEFINE_BARE(name, parameters, arguments)                                              \
    DEFINE_OBSERVED(name, handler##_fast arguments, parameters, arguments)               \
    MEP_NOINLINE static int quick_##name parameters                                       \
    {                                                                                     \
        int error = handler##_fast arguments;                                            \
        return MEP_LIKELY(error != MEP_PASS) ? error : general_##name arguments;          \
    }                                                                                     \
    DEFINE_ENTRY(name, quick_, bare_, parameters, arguments)

/* clang-format on */

#define DEFINE_OWN(...) DEFINE_ALWAYS(OWN, __VA_ARGS__)
#define DEFINE_THEN(...) DEFINE_ALWAYS(THEN, __VA_ARGS__)
#define DEFINE_MAKE(...) DEFINE_ALWAYS(MAKE, __VA_ARGS__)
#define DEFINE_MAKE_JOINED(...) DEFINE_ALWAYS(MAKE_JOINED, __VA_ARGS__)
#define DEFINE_MAKE_FOREIGN(...) DEFINE_ALWAYS(MAKE_FOREIGN, __VA_ARGS__)
#define DEFINE_MAKE_FROM_GROUP(...) DEFINE_ALWAYS(MAKE_FROM_GROUP, __VA_ARGS__)
#define DEFINE_WATCHED(...) DEFINE_PLAIN(WATCHED, __VA_ARGS__)
#define DEFINE_TRY(...) DEFINE_PLAIN(TRY, __VA_ARGS__)
#define DEFINE_COLLECTIVE(...) DEFINE_PLAIN(COLLECTIVE, __VA_ARGS__)
#define DEFINE_NATIVE(...) DEFINE_PLAIN(NATIVE, __VA_ARGS__)
#define DEFINE_ONGOING(...) DEFINE_PLAIN(ONGOING, __VA_ARGS__)
#define DEFINE_COMM(...) DEFINE_PLAIN(COMM, __VA_ARGS__)
#define DEFINE_SEND(...) DEFINE_PLAIN(SEND, __VA_ARGS__)
#define DEFINE_SEND_INIT(...) DEFINE_PLAIN(SEND_INIT, __VA_ARGS__)
#define DEFINE_QUICK_TRY(...) DEFINE_QUICK(TRY, __VA_ARGS__)
#define DEFINE_QUICK_NATIVE(...) DEFINE_QUICK(NATIVE, __VA_ARGS__)
#define DEFINE_QUICK_COMM(...) DEFINE_QUICK(COMM, __VA_ARGS__)
#define DEFINE_QUICK_SEND(...) DEFINE_QUICK(SEND, __VA_ARGS__)

#define MEP_USE(name)
#define MEP_USE_NEW(name, parameters)
#define MEP_ROW(name, way, ...) DEFINE_##way(name, __VA_ARGS__)
#include "interpose/abi/calls.def"
