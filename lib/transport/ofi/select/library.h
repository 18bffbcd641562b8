/* libfabric, loaded at run time: linking it would cost every job its start-up time and its signal
 * handlers, and displace the copy that the MPI library brings. */
#ifndef MEP_OFI_SELECT_LIBRARY_H
#define MEP_OFI_SELECT_LIBRARY_H

#include <rdma/fabric.h>

#include "lib/sys/words.h"

/* The few real functions; the rest of the API is inline and goes through its objects. */
typedef struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_version) *version;
    const char *(*strerror)(int error);
    uint32_t api; /* the version to ask for */
} mep_libfabric_t;

/* Valid once mep_provider_load has succeeded. */
extern mep_libfabric_t mep_libfabric;

#endif
