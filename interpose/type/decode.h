/* Translates a datatype into a layout, from the arguments that the MPI library says it was made
 * with. */
#ifndef MEP_INTERPOSE_DECODE_H
#define MEP_INTERPOSE_DECODE_H

#include "interpose/abi/host.h"

/* The caller gets a reference. `find` lends the layout of a part that is known already, or gives
 * NULL. */
mep_layout_t *mep_type_decode(MPI_Datatype type, mep_layout_t *(*find)(MPI_Datatype part));

#endif
