/* mpi.h, and the little that differs between the two ABIs. Include this, never mpi.h itself.
 *
 * Each ABI's header supplies:
 *   MEP_ABI_NAME, MEP_ABI_LIBRARY, MEP_ABI_LARGE_COUNTS
 *   MEP_ABI_EXCHANGES_MAY_BLOCK   see job/exchange.h
 *   MEP_ABI_MINDS_RIVAL_CONSTRUCTORS   see comm/lanes.h and comm/late_lanes.c
 *   MEP_ABI_LAST_COMM        the last whose attributes are deleted while MPI still works
 *   MEP_ABI_GLOBALS(X)       the host's variables that mpi.h's constants refer to
 *   MEP_ABI_COMM_C2F, MEP_ABI_COMM_F2C
 *   mep_handle_key()         a handle as an integer
 *   mep_status_set_bytes()   the private part of a status
 *   request and message handles, to and from our objects
 */
#ifndef MEP_INTERPOSE_ABI_H
#define MEP_INTERPOSE_ABI_H

#include <mpi.h>

#include "lib/endpoint/request.h"

/* A request made of other requests; see p2p/compound.h. They have an arena of their own. */
struct mep_compound;
enum { MEP_COMPOUND_BYTES = 512 };
extern MEP_HIDDEN mep_arena_t mep_compound_arena;

/* Numbers below this are the indexes of plain requests. */
enum { MEP_FIRST_COMPOUND_NUMBER = 1 << MEP_REQUEST_INDEX_BITS };

static inline uint32_t mep_compound_number(const struct mep_compound *compound)
{
    size_t offset = (size_t)((const char *)compound - mep_compound_arena.base);

    return MEP_FIRST_COMPOUND_NUMBER + (uint32_t)(offset / MEP_COMPOUND_BYTES);
}

static inline struct mep_compound *mep_compound_at(uint32_t number)
{
    size_t index = number - MEP_FIRST_COMPOUND_NUMBER;

    return (struct mep_compound *)(void *)(mep_compound_arena.base + index * MEP_COMPOUND_BYTES);
}

#ifdef OPEN_MPI
#include "interpose/abi/openmpi.h"
#else
#include "interpose/abi/mpich.h"
#endif

MEP_INLINE bool mep_handle_is_ours(MPI_Request handle)
{
    return mep_handle_is_request(handle) || mep_handle_is_compound(handle);
}

/* Whether the host's own requests are as this ABI's handles assume. */
bool mep_abi_accepts_request(MPI_Request persistent);

#endif
