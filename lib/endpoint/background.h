/* The thread that makes progress on endpoints whose own threads are computing, or are blocked in
 * the MPI library.
 *
 * It sleeps until a rank of this node that is waiting for us rings its doorbell, and checks every
 * few milliseconds in case neither side is polling. It never calls the MPI library.
 */
#ifndef MEP_ENDPOINT_BACKGROUND_H
#define MEP_ENDPOINT_BACKGROUND_H

#include "lib/endpoint/engine.h"

void mep_background_start(mep_engine_t *engine);
void mep_background_stop(mep_engine_t *engine);

#endif
