/* The host MPI, or "host" in names: the MPI library that the program loaded. We are linked to none,
 * and find it at the first call. Call it through HOST() only, since the PMPI_ names lead back to
 * us.
 */
#ifndef MEP_INTERPOSE_HOST_H
#define MEP_INTERPOSE_HOST_H

#include "interpose/abi/abi.h"
#include "lib/sys/loaded.h"

/* Whether the MPI library's own symbols lead to us. See calls/redirect.c. */
typedef enum {
    MEP_REDIRECTION_MISSED, /* nothing told us that it was being loaded */
    MEP_REDIRECTION_OTHER_ABI,
    MEP_REDIRECTION_REFUSED,
    MEP_REDIRECTION_DONE
} mep_redirection_t;

typedef struct {
    atomic_bool found;
    bool off; /* MULTIEP_OFF: it gets every call as it is, MPI_Init too */
    mep_redirection_t redirection;
#define MEP_GLOBAL(name) void *name;
    MEP_ABI_GLOBALS(MEP_GLOBAL)
#undef MEP_GLOBAL
#define MEP_CONVERSION(name, handler, from, to) to (*name)(from);
    MEP_ABI_CONVERSIONS(MEP_CONVERSION)
    MEP_ABI_HOST_CONVERSIONS(MEP_CONVERSION)
#undef MEP_CONVERSION
#define MEP_USE(name, parameters) int(*name) parameters;
#define MEP_ROW(name, kind, handler, parameters, ...) MEP_USE(name, parameters)
#include "interpose/abi/calls.def"
} mep_host_t;

extern MEP_HIDDEN mep_host_t mep_host;

/* Where Open MPI differs from MPICH and its descendants, under any ABI. */
#define MEP_HOST_EXCHANGES_MAY_BLOCK MEP_HOST_IS_OPENMPI /* see process/exchange.h */
#define MEP_HOST_ORDERS_CONSTRUCTORS MEP_HOST_IS_OPENMPI /* see comm/shadow.h, construct/idup.c */
#define MEP_HOST_LONE_IDUP_SPINS (!MEP_HOST_IS_OPENMPI)  /* see construct/create.c */
/* MPI_Request_get_status leaves a persistent request as it was, and raises no error. */
#define MEP_HOST_PEEKS_ARE_HARMLESS MEP_HOST_IS_OPENMPI
/* The last communicator whose attributes are deleted while MPI still works. */
#define MEP_HOST_LAST_COMM (MEP_HOST_IS_OPENMPI ? MPI_COMM_SELF : MPI_COMM_WORLD)

bool mep_host_is_library(const mep_loaded_t *object);

/* The first MPI library that was loaded after us; false if there is none. */
bool mep_host_first_behind_us(mep_loaded_t *library);

/* Keeps its addresses of the functions that we export, before its symbols are redirected. */
void mep_host_remember(const mep_loaded_t *library);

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

/* A handle for dlsym, in which names mean what they would to the program without multiep. */
void *mep_host_open_callers_scope(void);
void mep_host_close_scope(void *handle);

/* A symbol of the MPI library that we do not export, or NULL. */
void *mep_host_symbol(const char *name);

/* A program that names one of the MPI library's variables gets a copy, which is then the real
 * one. */
void *mep_host_variable(const char *name);

/* Why calls can reach the MPI library without passing us, with the cure; or NULL. */
const char *mep_host_why_bypassable(void);

/* Whether an MPI library has been initialised. For use when we saw no call. */
bool mep_host_has_run(void);

/* A handler's word for "this call is the MPI library's". No MPI error code is negative. */
enum { MEP_PASS = -1 };

#endif
