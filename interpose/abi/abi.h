/* mpi.h, and the little that differs between the ABIs. Include this, never mpi.h itself.
 *
 * Each ABI's header supplies:
 *   MEP_ABI, MEP_ABI_NAME, MEP_ABI_LIBRARY, MEP_ABI_LARGE_COUNTS
 *   MEP_HOST_IS_OPENMPI      see host.h for what follows from it
 *   MEP_ABI_GLOBALS(X)       the MPI library's variables that we use
 *   MEP_ABI_CONVERSIONS(X), MEP_ABI_HOST_CONVERSIONS(X)   of handles: those we export, and call
 *   MEP_ABI_COMM_TO_INTEGER, MEP_ABI_COMM_FROM_INTEGER
 *   mep_handle_key()         a handle as an integer
 *   mep_abi_learn_status(), mep_status_set_bytes()   the private part of a status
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
#if MPI_VERSION >= 5 || (defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000)
#define MEP_ABI_PARTITION_LIST const int *
#else
#define MEP_ABI_PARTITION_LIST int *
#endif

/* Open MPI 6 gives its own ABI the version -1. */
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#define MEP_ABI_IS_STANDARD
#include "interpose/abi/standard.h"
#elif defined(OPEN_MPI)
#define MEP_ABI_IS_OPENMPI
#include "interpose/abi/openmpi.h"
#else
#define MEP_ABI_IS_MPICH
#include "interpose/abi/mpich.h"
#endif

/* The ABIs' wildcards differ, and an endpoint knows only MEP_ANY. */
MEP_INLINE int mep_source_pattern(int source)
{
    return source == MPI_ANY_SOURCE ? MEP_ANY : source;
}

MEP_INLINE int mep_tag_pattern(int tag)
{
    return tag == MPI_ANY_TAG ? MEP_ANY : tag;
}

static inline int mep_source_of_pattern(int pattern)
{
    return pattern == MEP_ANY ? MPI_ANY_SOURCE : pattern;
}

static inline int mep_tag_of_pattern(int pattern)
{
    return pattern == MEP_ANY ? MPI_ANY_TAG : pattern;
}

MEP_INLINE bool mep_handle_is_ours(MPI_Request handle)
{
    return mep_handle_is_request(handle) || mep_handle_is_composite(handle);
}

/* Only the Fortran bindings of Open MPI's own ABI look into our requests. */
#ifndef MEP_ABI_IS_OPENMPI
typedef struct {
    char unused;
} mep_abi_prefix_t;

static inline void mep_abi_prefix_init(mep_abi_prefix_t *prefix, uint32_t number)
{
    (void)prefix;
    (void)number;
}

static inline bool mep_abi_accepts_request(MPI_Request persistent)
{
    return !mep_handle_is_ours(persistent);
}
#endif

#endif
