/* Describes a call from inside its wrapper, by the names that calls.def gives its parameters.
 *
 * Each name is also declared here, with a type of its own, and a parameter hides that. So one
 * expression serves every row, and the compiler drops what a row lacks.
 */
#ifndef MEP_INTERPOSE_FACTS_H
#define MEP_INTERPOSE_FACTS_H

#include "interpose/profile/call.h"

struct absent;
__attribute__((unused)) static struct absent *const comm,
    *const made, *const dest,
                     *const source,
                         *const root,
                             *const tag,
                                 *const sendtag,
                                     *const recvtag,
                                         *const count,
                                             *const sendcount,
                                                 *const type,
                                                     *const sendtype,
                                                         *const request,
                                                             *const requests,
                                                                 *const result,
                                                                     *const status,
                                                                         *const flag,
                                                                             *const indices,
                                                                                 *const buf,
                                                                                     *const sendbuf;

/* clang-format off */
#define HAS(name) _Generic(name, struct absent *: false, default: true)
#define IS(name, kind) _Generic(name, kind: true, default: false)
#define ARG(name, kind, otherwise) _Generic(name, kind: name, default: otherwise)
#define COUNT_ARG(name, otherwise) ARG(name, int, ARG(name, MPI_Count, otherwise))

#define MAKES_REQUEST ((HAS(comm) || HAS(buf)) && (HAS(request) || IS(result, MPI_Request *)))
#define ONE_REQUEST (IS(request, MPI_Request *) && !MAKES_REQUEST)
#define TESTS(name) (HAS(flag) || (HAS(indices) && MEP_CALL_##name != MEP_CALL_Waitsome))

#define FACTS(name) {                                                                          \
    .id = MEP_CALL_##name,                                                                     \
    .blocks = !MAKES_REQUEST && !TESTS(name) && MEP_CALL_##name != MEP_CALL_Start,             \
    .tests = TESTS(name),                                                                      \
    .makes_request = MAKES_REQUEST,                                                            \
    .has_data = HAS(buf) || HAS(sendbuf),                                                      \
    .comm = ARG(comm, MPI_Comm, 0),                                                            \
    .address = {mep_handle_key(ARG(comm, MPI_Comm, 0)),                                        \
                ARG(dest, int, MEP_ABSENT),                                                    \
                HAS(dest) ? ARG(sendtag, int, ARG(tag, int, 0)) : 0,                           \
                ARG(source, int, MEP_ABSENT),                                                  \
                HAS(source) ? ARG(recvtag, int, ARG(tag, int, 0)) : 0},                        \
    .root = ARG(root, int, MEP_ABSENT),                                                        \
    .count = COUNT_ARG(sendcount, COUNT_ARG(count, 0)),                                        \
    .type = ARG(sendtype, MPI_Datatype, ARG(type, MPI_Datatype, 0)),                           \
    .requests = ONE_REQUEST ? ARG(request, MPI_Request *, NULL)                                \
                            : ARG(requests, MPI_Request *, NULL),                              \
    .request_count = ONE_REQUEST ? 1 : HAS(requests) ? ARG(count, int, 0) : 0,                 \
    .made_request = MAKES_REQUEST ? ARG(request, MPI_Request *, ARG(result, MPI_Request *, NULL)) \
                                  : NULL,                                                      \
    .made_comm = ARG(made, MPI_Comm *, NULL),                                                  \
    .freed_comm = ARG(comm, MPI_Comm *, NULL),                                                 \
    .status = ARG(status, MPI_Status *, NULL)}
/* clang-format on */

#endif
