/* Looks among a rank's unmatched messages for those that a stuck receive only just misses. */
#ifndef MEP_INTERPOSE_WATCHDOG_UNMATCHED_H
#define MEP_INTERPOSE_WATCHDOG_UNMATCHED_H

#include <stdio.h>

#include "interpose/abi/host.h"
#include "lib/endpoint/endpoint.h"

typedef struct {
    mep_endpoint_t *endpoint;
    mep_envelope_t pattern;
} mep_unmatched_t;

/* "WORDS rank R with tag T" */
void mep_print_peer(FILE *text, const char *words, MPI_Comm handle, int rank, int tag);

/* A line for each of the closest. */
void mep_unmatched_print(FILE *text, mep_unmatched_t receive);

#endif
