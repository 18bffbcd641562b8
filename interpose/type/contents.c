#include "interpose/type/contents.h"

#include <stdlib.h>

#include "lib/base/memory.h"

mep_contents_t mep_contents_envelope(MPI_Datatype type)
{
    mep_contents_t contents = {0};
    int integers, addresses, types;

    /* The plain call refuses a type from a large-count constructor. */
    if (HOST(Type_get_envelope_c)) {
        HOST(Type_get_envelope_c)
        (type, &contents.integers.length, &contents.addresses.length, &contents.large_counts.length,
         &contents.type_count, &contents.combiner);
        return contents;
    }
    HOST(Type_get_envelope)(type, &integers, &addresses, &types, &contents.combiner);
    contents.integers.length = integers;
    contents.addresses.length = addresses;
    contents.type_count = types;
    return contents;
}

bool mep_contents_is_predefined(const mep_contents_t *contents)
{
    /* Named types and those of MPI_Type_create_f90_* are made of none. The pairs of
     * MPI_Type_get_value_index are made of two, and nothing else. */
    return contents->combiner != MPI_COMBINER_STRUCT &&
           (contents->type_count == 0 || contents->type_count == 2);
}

void mep_contents_read(mep_contents_t *contents, MPI_Datatype type)
{
    MPI_Count integer_count = contents->integers.length, address_count = contents->addresses.length;
    MPI_Count wide_count = integer_count + address_count + contents->large_counts.length;

    /* One block, which ends with what the MPI library gives in narrower types. */
    contents->integers.values =
        mep_malloc((size_t)(wide_count + contents->type_count + address_count + integer_count) *
                   sizeof(MPI_Count));
    contents->addresses.values = contents->integers.values + integer_count;
    contents->large_counts.values = contents->addresses.values + address_count;
    contents->types = (void *)(contents->integers.values + wide_count);

    MPI_Aint *addresses = (void *)(contents->integers.values + wide_count + contents->type_count);
    int *integers = (void *)(addresses + address_count);
    if (HOST(Type_get_contents_c)) {
        HOST(Type_get_contents_c)
        (type, integer_count, address_count, contents->large_counts.length, contents->type_count,
         integers, addresses, contents->large_counts.values, contents->types);
    } else {
        HOST(Type_get_contents)
        (type, (int)integer_count, (int)address_count, (int)contents->type_count, integers,
         addresses, contents->types);
    }
    for (MPI_Count i = 0; i < integer_count; i++)
        contents->integers.values[i] = integers[i];
    for (MPI_Count i = 0; i < address_count; i++)
        contents->addresses.values[i] = addresses[i];
}

void mep_contents_free(mep_contents_t *contents)
{
    for (MPI_Count i = 0; i < contents->type_count; i++) {
        mep_contents_t part = mep_contents_envelope(contents->types[i]);

        if (!mep_contents_is_predefined(&part))
            HOST(Type_free)(&contents->types[i]);
    }
    free(contents->integers.values);
}

static const MPI_Count *take(mep_arguments_t *arguments, MPI_Count count)
{
    arguments->taken += count;
    return arguments->values + arguments->taken - count;
}

const MPI_Count *mep_contents_integers(mep_contents_t *contents, MPI_Count count)
{
    return take(&contents->integers, count);
}

const MPI_Count *mep_contents_counts(mep_contents_t *contents, MPI_Count count)
{
    return take(contents->large_counts.length ? &contents->large_counts : &contents->integers,
                count);
}

const MPI_Count *mep_contents_addresses(mep_contents_t *contents, MPI_Count count)
{
    return take(contents->large_counts.length ? &contents->large_counts : &contents->addresses,
                count);
}
