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
} mep_recipe_t;

/* Only the combiner and the lengths. */
mep_recipe_t mep_recipe_outline(MPI_Datatype type);

bool mep_recipe_is_predefined(const mep_recipe_t *recipe);

/* Adds the arguments of a derived type. */
void mep_recipe_read(mep_recipe_t *recipe, MPI_Datatype type);
void mep_recipe_free(mep_recipe_t *recipe);

/* The next `count` arguments that the plain constructor takes as int, as int with a large-count
 * twin, and as MPI_Aint. */
const MPI_Count *mep_recipe_integers(mep_recipe_t *recipe, MPI_Count count);
const MPI_Count *mep_recipe_counts(mep_recipe_t *recipe, MPI_Count count);
const MPI_Count *mep_recipe_addresses(mep_recipe_t *recipe, MPI_Count count);

#endif
