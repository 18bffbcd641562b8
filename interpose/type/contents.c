#include "interpose/type/contents.h"

#include <stdlib.h>

#include "lib/base/memory.h"

mep_recipe_t mep_recipe_outline(MPI_Datatype type)
{
    mep_recipe_t recipe = {0};
    int integers, addresses, types;

    /* The plain call refuses a type from a large-count constructor. */
    if (HOST(Type_get_envelope_c)) {
        HOST(Type_get_envelope_c)
        (type, &recipe.integers.length, &recipe.addresses.length, &recipe.large_counts.length,
         &recipe.type_count, &recipe.combiner);
        return recipe;
    }
    HOST(Type_get_envelope)(type, &integers, &addresses, &types, &recipe.combiner);
    recipe.integers.length = integers;
    recipe.addresses.length = addresses;
    recipe.type_count = types;
    return recipe;
}

bool mep_recipe_is_predefined(const mep_recipe_t *recipe)
{
    /* Named types and those of MPI_Type_create_f90_* are made of none. The pairs of
     * MPI_Type_get_value_index are made of two, and nothing else. */
    return recipe->combiner != MPI_COMBINER_STRUCT &&
           (recipe->type_count == 0 || recipe->type_count == 2);
}

void mep_recipe_read(mep_recipe_t *recipe, MPI_Datatype type)
{
    MPI_Count integer_count = recipe->integers.length, address_count = recipe->addresses.length;
    MPI_Count wide_count = integer_count + address_count + recipe->large_counts.length;

    /* One block, which ends with what the host gives in narrower types. */
    recipe->integers.values =
        mep_malloc((size_t)(wide_count + recipe->type_count + address_count + integer_count) *
                   sizeof(MPI_Count));
    recipe->addresses.values = recipe->integers.values + integer_count;
    recipe->large_counts.values = recipe->addresses.values + address_count;
    recipe->types = (void *)(recipe->integers.values + wide_count);

    MPI_Aint *addresses = (void *)(recipe->integers.values + wide_count + recipe->type_count);
    int *integers = (void *)(addresses + address_count);
    if (HOST(Type_get_contents_c)) {
        HOST(Type_get_contents_c)
        (type, integer_count, address_count, recipe->large_counts.length, recipe->type_count,
         integers, addresses, recipe->large_counts.values, recipe->types);
    } else {
        HOST(Type_get_contents)
        (type, (int)integer_count, (int)address_count, (int)recipe->type_count, integers, addresses,
         recipe->types);
    }
    for (MPI_Count i = 0; i < integer_count; i++)
        recipe->integers.values[i] = integers[i];
    for (MPI_Count i = 0; i < address_count; i++)
        recipe->addresses.values[i] = addresses[i];
}

void mep_recipe_free(mep_recipe_t *recipe)
{
    for (MPI_Count i = 0; i < recipe->type_count; i++) {
        mep_recipe_t part = mep_recipe_outline(recipe->types[i]);

        if (!mep_recipe_is_predefined(&part))
            HOST(Type_free)(&recipe->types[i]);
    }
    free(recipe->integers.values);
}

static const MPI_Count *take(mep_arguments_t *arguments, MPI_Count count)
{
    arguments->taken += count;
    return arguments->values + arguments->taken - count;
}

const MPI_Count *mep_recipe_integers(mep_recipe_t *recipe, MPI_Count count)
{
    return take(&recipe->integers, count);
}

const MPI_Count *mep_recipe_counts(mep_recipe_t *recipe, MPI_Count count)
{
    return take(recipe->large_counts.length ? &recipe->large_counts : &recipe->integers, count);
}

const MPI_Count *mep_recipe_addresses(mep_recipe_t *recipe, MPI_Count count)
{
    return take(recipe->large_counts.length ? &recipe->large_counts : &recipe->addresses, count);
}
