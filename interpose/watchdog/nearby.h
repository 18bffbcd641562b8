/* Looks among a rank's unmatched messages for those that a stuck receive only just misses. */
#ifndef MEP_INTERPOSE_WATCHDOG_NEARBY_H
#define MEP_INTERPOSE_WATCHDOG_NEARBY_H

#include <stdio.h>

#include "lib/endpoint/endpoint.h"

typedef struct {
    mep_endpoint_t *endpoint;
    mep_envelope_t pattern;
} mep_unmatched_t;

/* A line for each of the closest. */
void mep_nearby_print(FILE *text, mep_unmatched_t receive);

#endif
