/* mpi.h, and the little that differs between the two ABIs. Include this, never mpi.h itself.
 *
 * Each ABI's header supplies:
 *   MEP_ABI, MEP_ABI_NAME, MEP_ABI_LIBRARY, MEP_ABI_LARGE_COUNTS
 *   MEP_ABI_EXCHANGES_MAY_BLOCK   see process/exchange.h
 *   MEP_ABI_ORDERS_CONSTRUCTORS   see comm/shadow.h and construct/idup.c
 *   MEP_ABI_LAST_COMM        the last whose attributes are deleted while MPI still works
 *   MEP_ABI_GLOBALS(X)       the MPI library's variables that mpi.h's constants refer to
 *   MEP_ABI_CONVERSIONS(X)   the conversions of handles that we export
 *   MEP_ABI_COMM_C2F, MEP_ABI_COMM_F2C
 *   mep_handle_key()         a handle as an integer
 *   mep_status_set_bytes()   the private part of a status
 *   request and message handles, to and from our objects
 */
#ifndef MEP_INTERPOSE_ABI_H
#define MEP_INTERPOSE_ABI_H

#include <mpi.h>

#include "lib/endpoint/request.h"

/* See request/composite.h. They have an arena of their own. */
struct mep_composite;
enum { MEP_COMPOSITE_BYTES = 512 };
extern MEP_HIDDEN mep_arena_t mep_composite_arena;

/* Numbers below this are the indexes of plain requests. */
enum { MEP_FIRST_COMPOSITE_NUMBER = 1 << MEP_REQUEST_INDEX_BITS };

static inline uint32_t mep_composite_number(const struct mep_composite *composite)
{
    size_t offset = (size_t)((const char *)composite - mep_composite_arena.base);

    return MEP_FIRST_COMPOSITE_NUMBER + (uint32_t)(offset / MEP_COMPOSITE_BYTES);
}

static inline struct mep_composite *mep_composite_at(uint32_t number)
{
    size_t index = number - MEP_FIRST_COMPOSITE_NUMBER;

    return (struct mep_composite *)(void *)(mep_composite_arena.base + index * MEP_COMPOSITE_BYTES);
}

/* MPI_Pready_list's, which the standard has always had as const. */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
#define MEP_ABI_PARTITION_LIST const int *
#else
#define MEP_ABI_PARTITION_LIST int *
#endif

#ifdef OPEN_MPI
#include "interpose/abi/openmpi.h"
#else
#include "interpose/abi/mpich.h"
#endif

MEP_INLINE bool mep_handle_is_ours(MPI_Request handle)
{
    return mep_handle_is_request(handle) || mep_handle_is_composite(handle);
}

/* Whether the MPI library's own requests are as this ABI's handles assume. */
bool mep_abi_accepts_request(MPI_Request persistent);

#endif
