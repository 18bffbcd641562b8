/* The arguments that a datatype was made with, read in order whatever their width. */
#ifndef MEP_INTERPOSE_TYPE_CONTENTS_H
#define MEP_INTERPOSE_TYPE_CONTENTS_H

#include "interpose/abi/host.h"

typedef struct {
    MPI_Count length, taken;
    MPI_Count *values;
} mep_arguments_t;

typedef struct {
    int combiner;
    mep_arguments_t integers, addresses, large_counts;
    MPI_Count type_count;
    MPI_Datatype *types;
} mep_contents_t;

/* Only the combiner and the lengths. */
mep_contents_t mep_contents_envelope(MPI_Datatype type);

bool mep_contents_is_predefined(const mep_contents_t *contents);

/* Adds the arguments of a derived type. */
void mep_contents_read(mep_contents_t *contents, MPI_Datatype type);
void mep_contents_free(mep_contents_t *contents);

/* The next `count` arguments that the plain constructor takes as int, as int with a large-count
 * twin, and as MPI_Aint. */
const MPI_Count *mep_contents_integers(mep_contents_t *contents, MPI_Count count);
const MPI_Count *mep_contents_counts(mep_contents_t *contents, MPI_Count count);
const MPI_Count *mep_contents_addresses(mep_contents_t *contents, MPI_Count count);

/* Translates a datatype into a layout.
 * The caller gets a reference. `find` lends the layout of a part that is known already, or gives
 * NULL. */
mep_layout_t *mep_type_decode(MPI_Datatype type, mep_layout_t *(*find)(MPI_Datatype part));

#endif
