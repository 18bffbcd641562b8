/* Turns each row of calls.def into the three functions of entries.h. */
#include "interpose/calls/descriptions.h"
#include "interpose/calls/passing.h"
#include "interpose/calls/tools.h"
#include "interpose/coll/fast_path.h"
#include "interpose/coll/handlers.h"
#include "interpose/comm/explain.h"
#include "interpose/comm/shadow.h"
#include "interpose/construct/create.h"
#include "interpose/construct/hints.h"
#include "interpose/init/init.h"
#include "interpose/p2p/bsend.h"
#include "interpose/p2p/fast_path.h"
#include "interpose/p2p/handlers.h"
#include "interpose/profile/observe.h"
#include "interpose/request/request.h"
#include "interpose/watchdog/watchdog.h"
#include "lib/base/log.h"

MEP_NOINLINE static int missing(const char *name)
{
    mep_log_error("the program calls MPI_%s, which this MPI library lacks; use a newer one", name);
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_UNSUPPORTED_OPERATION);
}

/* clang-format off */

#define CALL_HOST(name, arguments) (MEP_LIKELY(HOST(name)) ? mep_host.name arguments : missing(#name))

/* The kinds of wrapper, which calls.def explains. Each sets `error`. */

#define OWN(name, handler, arguments)                                                     \
    error = handler arguments;

#define PASS(name, handler, arguments)                                                    \
    mep_passing_t passing = mep_passing_begin(&call);                                     \
    error = CALL_HOST(name, arguments);                                                   \
    mep_passing_end(&call, passing, error);

#define TRY(name, handler, arguments)                                                     \
    if ((error = handler arguments) == MEP_PASS) {                                        \
        PASS(name, , arguments)                                                           \
    }

#define AFTER(name, handler, arguments)                                                   \
    if ((error = CALL_HOST(name, arguments)) == MPI_SUCCESS)                              \
        error = handler arguments;

#define CONSTRUCT(name, handler, arguments)                                               \
    PASS(name, , arguments)                                                               \
    if (error == MPI_SUCCESS)                                                             \
        error = handler(call.peers.comm, call.made_comm, call.hints ? *call.hints : MPI_INFO_NULL);

/* A call has one function for each wrapper mode, so that none saves registers for another. */

#define DESCRIBE(name, ...) ((mep_call_t){.id = MEP_CALL_##name, __VA_ARGS__})

#define DEFINE_GENERAL(kind, name, handler, parameters, arguments, ...)                   \
    MEP_NOINLINE static int general_##name parameters                                     \
    {                                                                                     \
        const mep_call_t call = DESCRIBE(name, __VA_ARGS__);                              \
        int error;                                                                        \
        mep_activity_enter(mep_activity_current, &call);                                  \
        kind(name, handler, arguments)                                                    \
        mep_activity_leave(mep_activity_current, &call);                                  \
        return error;                                                                     \
    }

#define DEFINE_OBSERVED(name, fast_path, parameters, arguments, ...)                      \
    MEP_NOINLINE static int observed_##name parameters                                    \
    {                                                                                     \
        const mep_call_t call = DESCRIBE(name, __VA_ARGS__);                              \
        mep_call_record_t record;                                                         \
        if (MEP_UNLIKELY(mep_host.off))                                                   \
            return CALL_HOST(name, arguments);                                            \
        mep_observe_begin(&record, &call);                                                \
        int error = fast_path;                                                            \
        error = error != MEP_PASS ? error : general_##name arguments;                     \
        mep_observe_end(&record, error);                                                  \
        return error;                                                                     \
    }

/* Only a call that must note its request saves more than one register, so it is kept apart. */
#define DEFINE_PASS_THROUGH(name, parameters, arguments, ...)                             \
    MEP_INLINE int pass_##name parameters                                                 \
    {                                                                                     \
        const mep_call_t call = DESCRIBE(name, __VA_ARGS__);                              \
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
    MEP_INLINE int pass_through_##name parameters                                         \
    {                                                                                     \
        return DESCRIBE(name, __VA_ARGS__).effect == MEP_MAKES_REQUEST                    \
                   ? pass_apart_##name arguments : pass_##name arguments;                 \
    }

#define DEFINE_RECORD(name, type, parameters)                                             \
    static type inner_##name parameters;                                                  \
    static mep_entries_t entries_##name = {{"MPI_" #name, "PMPI_" #name}, inner_##name, {NULL}};

/* Returns from the entry, if a tool has a function of that name. */
#define TRY_TOOL(prefix, name, arguments)                                                 \
    mep_tools_require();                                                                  \
    if (entries_##name.tool[MEP_NAME_##prefix])                                           \
        return ((__typeof__(&inner_##name))entries_##name.tool[MEP_NAME_##prefix])arguments;

#define DISPATCH(name, normal, pass_through, slow, arguments)                             \
    if (MEP_LIKELY(mep_wrapper_mode == MEP_MODE_NORMAL))                                  \
        return normal##name arguments;                                                    \
    if (MEP_LIKELY(mep_wrapper_mode == MEP_MODE_PASS_THROUGH && mep_host.name))           \
        return pass_through##name arguments;                                              \
    mep_observed_caller = __builtin_return_address(0);                                    \
    return slow##name arguments;

#define DEFINE_EXPORT(prefix, name, normal, pass_through, parameters, arguments)          \
    MEP_NOINLINE static int slow_##prefix##name parameters                                \
    {                                                                                     \
        TRY_TOOL(prefix, name, arguments)                                                 \
        return observed_##name arguments;                                                 \
    }                                                                                     \
    MEP_EXPORT int prefix##_##name parameters                                             \
    {                                                                                     \
        DISPATCH(name, normal, pass_through, slow_##prefix, arguments)                    \
    }

/* The inner entry looks for tools too: after its call the thread may leave the slow path. */
#define DEFINE_ENTRIES(name, normal, pass_through, parameters, arguments)                 \
    DEFINE_RECORD(name, int, parameters)                                                  \
    DEFINE_EXPORT(MPI, name, normal, pass_through, parameters, arguments)                 \
    DEFINE_EXPORT(PMPI, name, normal, pass_through, parameters, arguments)                \
    MEP_NOINLINE static int slow_inner_##name parameters                                  \
    {                                                                                     \
        mep_tools_require();                                                              \
        return observed_##name arguments;                                                 \
    }                                                                                     \
    static int inner_##name parameters                                                    \
    {                                                                                     \
        DISPATCH(name, normal, pass_through, slow_inner_, arguments)                      \
    }

/* For the kinds whose handler has work to do even when nothing is carried. */
#define DEFINE_ALWAYS(kind, name, handler, parameters, arguments, ...)                    \
    DEFINE_GENERAL(kind, name, handler, parameters, arguments, __VA_ARGS__)               \
    DEFINE_OBSERVED(name, MEP_PASS, parameters, arguments, __VA_ARGS__)                   \
    DEFINE_ENTRIES(name, general_, general_, parameters, arguments)

#define DEFINE_PASSABLE(kind, name, handler, parameters, arguments, ...)                  \
    DEFINE_GENERAL(kind, name, handler, parameters, arguments, __VA_ARGS__)               \
    DEFINE_PASS_THROUGH(name, parameters, arguments, __VA_ARGS__)                         \
    DEFINE_OBSERVED(name, MEP_PASS, parameters, arguments, __VA_ARGS__)                   \
    DEFINE_ENTRIES(name, general_, pass_through_, parameters, arguments)

#define DEFINE_FAST(name, handler, parameters, arguments, ...)                            \
    DEFINE_GENERAL(TRY, name, handler, parameters, arguments, __VA_ARGS__)                \
    DEFINE_PASS_THROUGH(name, parameters, arguments, __VA_ARGS__)                         \
    DEFINE_OBSERVED(name, handler##_fast arguments, parameters, arguments, __VA_ARGS__)   \
    MEP_NOINLINE static int fast_##name parameters                                        \
    {                                                                                     \
        int error = handler##_fast arguments;                                             \
        return MEP_LIKELY(error != MEP_PASS) ? error : general_##name arguments;          \
    }                                                                                     \
    DEFINE_ENTRIES(name, fast_, pass_through_, parameters, arguments)

#define DEFINE_TIMED(name, handler, parameters, arguments, ...)                           \
    MEP_INLINE int general_##name parameters                                              \
    {                                                                                     \
        return CALL_HOST(name, arguments);                                                \
    }                                                                                     \
    DEFINE_OBSERVED(name, MEP_PASS, parameters, arguments, __VA_ARGS__)                   \
    DEFINE_ENTRIES(name, general_, general_, parameters, arguments)

#define DEFINE_PLAIN(name, type, handler, parameters, arguments)                          \
    DEFINE_RECORD(name, type, parameters)                                                 \
    static type inner_##name parameters                                                   \
    {                                                                                     \
        return handler arguments;                                                         \
    }                                                                                     \
    MEP_EXPORT type MPI_##name parameters                                                 \
    {                                                                                     \
        TRY_TOOL(MPI, name, arguments)                                                    \
        return handler arguments;                                                         \
    }                                                                                     \
    MEP_EXPORT type PMPI_##name parameters                                                \
    {                                                                                     \
        TRY_TOOL(PMPI, name, arguments)                                                   \
        return handler arguments;                                                         \
    }

/* clang-format on */

#define DEFINE_TRY(...) DEFINE_PASSABLE(TRY, __VA_ARGS__)
#define DEFINE_PASS(...) DEFINE_PASSABLE(PASS, __VA_ARGS__)
#define DEFINE_AFTER(...) DEFINE_ALWAYS(AFTER, __VA_ARGS__)
#define DEFINE_CONSTRUCT(...) DEFINE_ALWAYS(CONSTRUCT, __VA_ARGS__)
#define DEFINE_OWN(...) DEFINE_ALWAYS(OWN, __VA_ARGS__)
#define DEFINE_UNSEEN(name, handler, parameters, arguments, ...) \
    DEFINE_PLAIN(name, int, handler, parameters, arguments)
#define DEFINE_CONVERSION(name, handler, from, to) \
    static to convert_##name(from handle)          \
    {                                              \
        return handler(handle, HOST(name));        \
    }                                              \
    DEFINE_PLAIN(name, to, convert_##name, (from handle), (handle))

#define MEP_USE(name, parameters)
#define MEP_ROW(name, kind, ...) DEFINE_##kind(name, __VA_ARGS__)
#include "interpose/abi/calls.def"

MEP_ABI_CONVERSIONS(DEFINE_CONVERSION)

#define LIST(name, ...) &entries_##name,

mep_entries_t *const mep_entries[] = {
#define MEP_USE(name, parameters)
#define MEP_ROW LIST
#include "interpose/abi/calls.def"
    MEP_ABI_CONVERSIONS(LIST) NULL};
