
#include <stdlib.h>

#include "interpose/type/contents.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

static MPI_Count size_of(MPI_Datatype type)
{
    MPI_Count size;

    HOST(Type_size_x)(type, &size);
    return size;
}

/* The only predefined types with a hole are the pairs of a value and an index. */
static void add_predefined(mep_layout_t *layout, MPI_Datatype type, mep_contents_t *contents)
{
    MPI_Count size = size_of(type), start, span, index_size = sizeof(int);

    HOST(Type_get_true_extent_x)(type, &start, &span);
    if (span == size) {
        mep_layout_add_bytes(layout, start, (size_t)size);
        return;
    }
    if (contents->type_count) {
        mep_contents_read(contents, type);
        index_size = size_of(contents->types[1]);
        mep_contents_free(contents);
    }

    MPI_Count value_size = size - index_size;
    mep_layout_add_bytes(layout, 0, (size_t)value_size);
    mep_layout_add_bytes(layout, (ptrdiff_t)mep_align_up((size_t)value_size, (size_t)index_size),
                         (size_t)index_size);
}

/* `count` blocks of `length` units; a unit is `step` from the next, and a block `stride`. */
static void add_blocks(mep_layout_t *layout, MPI_Count offset, MPI_Count count, MPI_Count stride,
                       MPI_Count length, MPI_Count step, mep_layout_t *unit)
{
    mep_layout_t *block = mep_layout_new();

    mep_layout_add(block, 0, (size_t)length, step, unit);
    mep_layout_add(layout, offset, (size_t)count, stride, block);
    mep_layout_release(block);
}

static void add_vector(mep_layout_t *layout, mep_contents_t *contents, mep_layout_t *unit)
{
    const MPI_Count *shape = mep_contents_counts(contents, 2);
    MPI_Count stride = contents->combiner == MPI_COMBINER_VECTOR
                           ? *mep_contents_counts(contents, 1) * unit->extent
                           : *mep_contents_addresses(contents, 1);

    add_blocks(layout, 0, shape[0], stride, shape[1], unit->extent, unit);
}

static void add_indexed(mep_layout_t *layout, mep_contents_t *contents, mep_layout_t *unit)
{
    int combiner = contents->combiner;
    bool even = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool in_bytes = combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    MPI_Count count = *mep_contents_counts(contents, 1);
    const MPI_Count *lengths = mep_contents_counts(contents, even ? 1 : count);
    const MPI_Count *places =
        in_bytes ? mep_contents_addresses(contents, count) : mep_contents_counts(contents, count);

    for (MPI_Count i = 0; i < count; i++)
        mep_layout_add(layout, places[i] * (in_bytes ? 1 : unit->extent),
                       (size_t)lengths[even ? 0 : i], unit->extent, unit);
}

/* Reads a copy of the contents, so that each member starts from its beginning. */
static void add_member(mep_layout_t *layout, mep_contents_t contents, MPI_Count member,
                       mep_layout_t *unit)
{
    MPI_Count count = *mep_contents_counts(&contents, 1);
    const MPI_Count *lengths = mep_contents_counts(&contents, count);
    const MPI_Count *places = mep_contents_addresses(&contents, count);

    mep_layout_add(layout, places[member], (size_t)lengths[member], unit->extent, unit);
}

/* Of an array's `size` indexes along one axis, the blocks of `length` that begin at `first` and
 * then every `period`. */
typedef struct {
    MPI_Count size, first, length, period;
} axis_t;

/* Selects along one more axis. Takes over the reference to `inner`. */
static mep_layout_t *wrap_axis(mep_layout_t *inner, axis_t axis, MPI_Count *step)
{
    mep_layout_t *layout = mep_layout_new();
    MPI_Count span = axis.size - axis.first;
    MPI_Count whole = span >= axis.length ? (span - axis.length) / axis.period + 1 : 0;
    MPI_Count rest = MEP_MAX(span - whole * axis.period, 0);

    add_blocks(layout, axis.first * *step, whole, axis.period * *step, axis.length, *step, inner);
    mep_layout_add(layout, (axis.size - rest) * *step, (size_t)rest, *step, inner);
    mep_layout_release(inner);
    *step *= axis.size;
    return layout;
}

/* Open MPI 6 gives these constants back with its own values, even under the standard ABI. */
enum { OWN_ORDER_FORTRAN = 1 };
enum { OWN_DISTRIBUTE_CYCLIC = 1, OWN_DISTRIBUTE_NONE = 2, OWN_DISTRIBUTE_DFLT_DARG = -1 };
#define IS(value, name) ((value) == MPI_##name || (MEP_HOST_IS_OPENMPI && (value) == OWN_##name))

static MPI_Count innermost_first(MPI_Count turn, MPI_Count axes, MPI_Count order)
{
    return IS(order, ORDER_FORTRAN) ? turn : axes - 1 - turn;
}

static void add_whole(mep_layout_t *layout, mep_layout_t *array)
{
    mep_layout_add(layout, 0, 1, 0, array);
    mep_layout_release(array);
}

static void add_subarray(mep_layout_t *layout, mep_contents_t *contents, mep_layout_t *unit)
{
    MPI_Count axes = *mep_contents_integers(contents, 1), step = unit->extent;
    const MPI_Count *sizes = mep_contents_counts(contents, axes);
    const MPI_Count *lengths = mep_contents_counts(contents, axes);
    const MPI_Count *starts = mep_contents_counts(contents, axes);
    MPI_Count order = *mep_contents_integers(contents, 1);

    mep_layout_hold(unit);
    for (MPI_Count turn = 0; turn < axes; turn++) {
        MPI_Count i = innermost_first(turn, axes, order);

        unit = wrap_axis(unit, (axis_t){sizes[i], starts[i], lengths[i], sizes[i]}, &step);
    }
    add_whole(layout, unit);
}

static axis_t distribute(MPI_Count size, MPI_Count distribution, MPI_Count length,
                         MPI_Count processes, MPI_Count coordinate)
{
    if (IS(distribution, DISTRIBUTE_NONE) || IS(length, DISTRIBUTE_DFLT_DARG))
        length = IS(distribution, DISTRIBUTE_CYCLIC) ? 1 : (size + processes - 1) / processes;
    return (axis_t){size, coordinate * length, length, processes * length};
}

static void add_darray(mep_layout_t *layout, mep_contents_t *contents, mep_layout_t *unit)
{
    const MPI_Count *head = mep_contents_integers(contents, 3);
    MPI_Count rank = head[1], axes = head[2], step = unit->extent;
    const MPI_Count *sizes = mep_contents_counts(contents, axes);
    const MPI_Count *manners = mep_contents_integers(contents, axes);
    const MPI_Count *lengths = mep_contents_integers(contents, axes);
    const MPI_Count *grid = mep_contents_integers(contents, axes);
    MPI_Count order = *mep_contents_integers(contents, 1);

    mep_layout_hold(unit);
    for (MPI_Count turn = 0; turn < axes; turn++) {
        MPI_Count i = innermost_first(turn, axes, order), row = rank;

        /* The grid of processes is in C order, whatever the array's. */
        for (MPI_Count later = i + 1; later < axes; later++)
            row /= grid[later];
        unit = wrap_axis(unit, distribute(sizes[i], manners[i], lengths[i], grid[i], row % grid[i]),
                         &step);
    }
    add_whole(layout, unit);
}

static void add_uniform(mep_layout_t *layout, mep_contents_t *contents, mep_layout_t *unit)
{
    switch (contents->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        mep_layout_add(layout, 0, 1, 0, unit);
        break;
    case MPI_COMBINER_CONTIGUOUS:
        mep_layout_add(layout, 0, (size_t)*mep_contents_counts(contents, 1), unit->extent, unit);
        break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        add_vector(layout, contents, unit);
        break;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
        add_indexed(layout, contents, unit);
        break;
    case MPI_COMBINER_SUBARRAY:
        add_subarray(layout, contents, unit);
        break;
    case MPI_COMBINER_DARRAY:
        add_darray(layout, contents, unit);
        break;
    default: /* The size check reports it. */
        break;
    }
}

/* A type under way. These are kept in a list, since types may nest deeper than any stack. */
typedef struct step {
    struct step *outer;
    mep_layout_t *layout;
    mep_contents_t contents;
    MPI_Count size;
    MPI_Count parts, parts_added; /* the types that it is made of */
} step_t;

static step_t *begin(MPI_Datatype type, step_t *outer)
{
    step_t *step = mep_malloc(sizeof *step);
    MPI_Count lower_bound, extent;

    *step = (step_t){.outer = outer, .layout = mep_layout_new(), .size = size_of(type)};
    HOST(Type_get_extent_x)(type, &lower_bound, &extent);
    step->layout->extent = extent;
    if (!step->size)
        return step;
    step->contents = mep_contents_envelope(type);
    if (mep_contents_is_predefined(&step->contents)) {
        add_predefined(step->layout, type, &step->contents);
    } else {
        mep_contents_read(&step->contents, type);
        step->parts = step->contents.type_count;
    }
    return step;
}

/* For the next part, and those of the same type that follow it. */
static void add_part(step_t *step, mep_layout_t *unit)
{
    MPI_Datatype type = step->contents.types[step->parts_added];

    do {
        if (step->contents.combiner == MPI_COMBINER_STRUCT)
            add_member(step->layout, step->contents, step->parts_added, unit);
        else
            add_uniform(step->layout, &step->contents, unit);
    } while (++step->parts_added < step->parts && step->contents.types[step->parts_added] == type);
}

static mep_layout_t *end(step_t *step)
{
    mep_layout_t *layout = step->layout;

    if (layout->bytes != (size_t)step->size)
        mep_fatal("a datatype of combiner %d has %lld bytes, but its arguments describe %zu; run "
                  "with MULTIEP_MAP=off, and please report this",
                  step->contents.combiner, (long long)step->size, layout->bytes);
    if (step->parts)
        mep_contents_free(&step->contents);
    free(step);
    return layout;
}

mep_layout_t *mep_type_decode(MPI_Datatype type, mep_layout_t *(*find)(MPI_Datatype part))
{
    for (step_t *step = begin(type, NULL);;) {
        if (step->parts_added < step->parts) {
            MPI_Datatype part = step->contents.types[step->parts_added];
            mep_layout_t *known = find(part);

            if (known)
                add_part(step, known);
            else
                step = begin(part, step);
            continue;
        }

        step_t *outer = step->outer;
        mep_layout_t *layout = end(step);
        if (!outer)
            return layout;
        add_part(outer, layout);
        mep_layout_release(layout);
        step = outer;
    }
}
