/* The host MPI, or "host" in names: the MPI library that the program loaded. We are linked to none,
 * and find it at the first call. Call it through HOST() only, since the PMPI_ names lead back to
 * us.
 */
#ifndef MEP_INTERPOSE_HOST_H
#define MEP_INTERPOSE_HOST_H

#include "interpose/abi/abi.h"

typedef struct {
    atomic_bool found;
#define MEP_GLOBAL(name) void *name;
    MEP_ABI_GLOBALS(MEP_GLOBAL)
#undef MEP_GLOBAL
#define MEP_USE(name) __typeof__(PMPI_##name) *name;
#define MEP_USE_NEW(name, parameters) int(*name) parameters;
#define MEP_ROW(name, kind, handler, parameters, ...) MEP_USE_NEW(name, parameters)
#include "interpose/abi/calls.def"
} mep_host_t;

extern MEP_HIDDEN mep_host_t mep_host;

/* Ends the process if there is no MPI library, or one of another ABI. */
void mep_host_find(void);

MEP_INLINE const mep_host_t *mep_host_get(void)
{
    /* Pairs with the release in mep_host_find(). */
    if (MEP_UNLIKELY(!MEP_ACQUIRE(&mep_host.found)))
        mep_host_find();
    return &mep_host;
}

/* NULL if the MPI library lacks the call. */
#define HOST(name) (mep_host_get()->name)

/* Any other symbol of the MPI library, or NULL. */
void *mep_host_symbol(const char *name);

/* A program that names one of the MPI library's variables gets a copy, which is then the real
 * one. */
void *mep_host_variable(const char *name);

/* The file of an MPI library that has been initialised, or NULL. For use when we saw no call. */
const char *mep_host_ran_without_us(void);

/* Fortran bindings, MPI-IO and stacked tools call the PMPI_ name. */
#define MEP_PROFILING_NAME(name) \
    MEP_EXPORT extern __typeof__(name) P##name __attribute__((alias(#name)))

/* A handler's word for "this call is the MPI library's". No MPI error code is negative. */
enum { MEP_PASS = -1 };

#endif
