#include "interpose/coll/operations.h"

#ifdef OPEN_MPI /* These many handles are needed once, so they are not among the MPI library's \
                   fields. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)mep_host_variable(#global))
#endif

/* The operations that the standard allows for each class of datatypes, as far as we have them. */
enum {
    SUM = 1 << MEP_OP_SUM,
    ARITHMETIC = SUM | 1 << MEP_OP_PRODUCT | 1 << MEP_OP_MIN | 1 << MEP_OP_MAX,
    BITWISE = 1 << MEP_OP_BIT_AND | 1 << MEP_OP_BIT_OR | 1 << MEP_OP_BIT_XOR,
    LOGICAL = 1 << MEP_OP_AND | 1 << MEP_OP_OR | 1 << MEP_OP_XOR,
    LOCATIONS = 1 << MEP_OP_MIN_LOCATION | 1 << MEP_OP_MAX_LOCATION
};

enum { MOST_TYPES = 56 };

static MPI_Op ops[MEP_OP_COUNT];
static MPI_Datatype types[MOST_TYPES]; /* the commonest first */
static size_t type_count;
static struct {
    size_t size;
    bool has_gaps;
    mep_reducer_t reducers[MEP_OP_COUNT];
} rows[MOST_TYPES];
static MPI_Op other_ops[3]; /* that are not the program's */

/* An element is `parts` numbers. With LOCATIONS, an int follows if that is one. */
static mep_kernel_fn *find_kernel(mep_op_t op, mep_number_kind_t kind, size_t size, size_t parts)
{
    if (!(LOCATIONS & 1 << op))
        return mep_kernel_find(mep_vectors_best(), op, kind, size / parts);
    return mep_kernel_find_for_pairs(op, kind, parts == 2 ? size / 2 : size - sizeof(int),
                                     parts == 2);
}

/* An MPI library that lacks the type gives it no size, or no handle. */
static void add(MPI_Datatype type, mep_number_kind_t kind, int allowed, size_t parts)
{
    MPI_Count size = 0, lower_bound, extent;

    if (!type || type == MPI_DATATYPE_NULL || type_count == MOST_TYPES)
        return;
    HOST(Type_size_x)(type, &size);
    HOST(Type_get_extent_x)(type, &lower_bound, &extent);
    types[type_count] = type;
    rows[type_count].size = (size_t)size;
    rows[type_count].has_gaps = extent != size;
    for (mep_op_t op = 0; size && op < MEP_OP_COUNT; op++)
        if (allowed & 1 << op)
            rows[type_count].reducers[op] =
                mep_reducer_of(find_kernel(op, kind, (size_t)size, parts), (size_t)size);
    type_count++;
}

#define ADD(kind, allowed, parts, ...)                  \
    do {                                                \
        const MPI_Datatype list[] = {__VA_ARGS__};      \
                                                        \
        for (size_t i = 0; i < MEP_COUNT_OF(list); i++) \
            add(list[i], kind, allowed, parts);         \
    } while (0)

/* Open MPI's mpi.h names these only if it was built with Fortran. */
static void add_sized_fortran_types(void)
{
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    ADD(MEP_FLOATING, ARITHMETIC, 1, MPI_REAL8, MPI_REAL4);
    ADD(MEP_SIGNED, ARITHMETIC | BITWISE, 1, MPI_INTEGER8, MPI_INTEGER4);
#endif
}

static void add_types(void)
{
    ADD(MEP_FLOATING, ARITHMETIC, 1, MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL);
    ADD(MEP_SIGNED, ARITHMETIC | BITWISE | LOGICAL, 1, MPI_INT, MPI_LONG, MPI_LONG_LONG,
        MPI_INT64_T, MPI_INT32_T, MPI_INT16_T, MPI_INT8_T, MPI_SHORT, MPI_SIGNED_CHAR);
    ADD(MEP_UNSIGNED, ARITHMETIC | BITWISE | LOGICAL, 1, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
        MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T, MPI_UINT32_T, MPI_UINT16_T, MPI_UINT8_T,
        MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR);
    ADD(MEP_SIGNED, ARITHMETIC | BITWISE, 1, MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT);
    add_sized_fortran_types();
    ADD(MEP_FLOATING, SUM, 2, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_DOUBLE_COMPLEX,
        MPI_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX);
    ADD(MEP_UNSIGNED, LOGICAL, 1, MPI_C_BOOL, MPI_CXX_BOOL);
    ADD(MEP_UNSIGNED, BITWISE, 1, MPI_BYTE);
    ADD(MEP_FLOATING, LOCATIONS, 1, MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT);
    ADD(MEP_SIGNED, LOCATIONS, 1, MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT);
    ADD(MEP_FLOATING, LOCATIONS, 2, MPI_2DOUBLE_PRECISION, MPI_2REAL);
    ADD(MEP_SIGNED, LOCATIONS, 2, MPI_2INTEGER);
}

void mep_reduce_ops_open(void)
{
    const MPI_Op handles[MEP_OP_COUNT] = {[MEP_OP_SUM] = MPI_SUM,
                                          [MEP_OP_PRODUCT] = MPI_PROD,
                                          [MEP_OP_MIN] = MPI_MIN,
                                          [MEP_OP_MAX] = MPI_MAX,
                                          [MEP_OP_BIT_AND] = MPI_BAND,
                                          [MEP_OP_BIT_OR] = MPI_BOR,
                                          [MEP_OP_BIT_XOR] = MPI_BXOR,
                                          [MEP_OP_AND] = MPI_LAND,
                                          [MEP_OP_OR] = MPI_LOR,
                                          [MEP_OP_XOR] = MPI_LXOR,
                                          [MEP_OP_MIN_LOCATION] = MPI_MINLOC,
                                          [MEP_OP_MAX_LOCATION] = MPI_MAXLOC};
    const MPI_Op others[] = {MPI_OP_NULL, MPI_REPLACE, MPI_NO_OP};

    memcpy(ops, handles, sizeof ops);
    memcpy(other_ops, others, sizeof other_ops);
    add_types();
}

mep_reduce_op_t mep_reduce_op_find(MPI_Datatype type, MPI_Op op)
{
    size_t row = 0, column = 0;

    while (column < MEP_OP_COUNT && ops[column] != op)
        column++;
    if (column == MEP_OP_COUNT)
        return (mep_reduce_op_t){.is_users = op && op != other_ops[0] && op != other_ops[1] &&
                                             op != other_ops[2]};
    while (row < type_count && types[row] != type)
        row++;
    if (row == type_count || !rows[row].reducers[column].kernel)
        return (mep_reduce_op_t){0};
    return (mep_reduce_op_t){&rows[row].reducers[column], rows[row].size, rows[row].has_gaps,
                             false};
}
