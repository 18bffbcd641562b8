/* Names communicators and peers without the host, which a stuck job cannot ask. */
#ifndef MEP_INTERPOSE_WATCHDOG_NAMES_H
#define MEP_INTERPOSE_WATCHDOG_NAMES_H

#include <stdio.h>

#include "interpose/abi/host.h"

/* Follows MPI_Comm_set_name. NULL forgets the name. */
void mep_names_set(MPI_Comm handle, const char *name);

/* The reverse of mep_handle_key(). */
static inline MPI_Comm mep_names_handle(uintptr_t key)
{
    return (MPI_Comm)key; /* NOLINT(performance-no-int-to-ptr) */
}

/* The context of a thread's point-to-point messages. False if the communicator is not carried. */
bool mep_names_context(uintptr_t key, int team_number, uint64_t *context);

/* " on NAME" */
void mep_names_print_comm(FILE *text, MPI_Comm handle);

/* "WORDS rank R with tag T" */
void mep_names_print_peer(FILE *text, const char *words, MPI_Comm handle, int rank, int tag);

#endif
