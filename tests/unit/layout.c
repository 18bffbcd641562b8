/* Random nested layouts against a plain list of the place of every byte. */
#include "lib/datatype/layout.h"
#include "tests/unit/unit.h"

enum { MOST_BYTES = 1 << 15, REACH = 1 << 17 };

typedef struct {
    mep_layout_t *layout;
    ptrdiff_t *places;
    size_t bytes;
} shape_t;

static unsigned char source[2 * REACH], got[2 * REACH], wanted[2 * REACH];

static shape_t shape_new(void)
{
    return (shape_t){mep_layout_new(), mep_malloc(MOST_BYTES * sizeof(ptrdiff_t)), 0};
}

static void shape_free(shape_t *shape)
{
    mep_layout_release(shape->layout);
    free(shape->places);
}

static void add_units(shape_t *shape, ptrdiff_t offset, size_t count, ptrdiff_t stride,
                      const shape_t *unit)
{
    mep_layout_add(shape->layout, offset, count, stride, unit->layout);
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < unit->bytes; byte++)
            shape->places[shape->bytes++] = offset + (ptrdiff_t)i * stride + unit->places[byte];
}

/* Few distinct numbers, so that blocks often adjoin or repeat and get merged. */
static ptrdiff_t random_distance(dice_t *dice, const shape_t *unit)
{
    if (dice_one_in(dice, 2))
        return (ptrdiff_t)unit->bytes;
    return (dice_one_in(dice, 2) ? unit->layout->extent : 4) * dice_between(dice, -2, 3);
}

static shape_t random_shape(dice_t *dice, int depth)
{
    static const size_t lengths[] = {0, 1, 3, 4, 4, 8, 8, 16, 40};
    shape_t shape = shape_new();
    ptrdiff_t offset = dice_one_in(dice, 2) ? 0 : dice_between(dice, -8, 8);

    for (int blocks = dice_one_in(dice, 2) ? 1 : dice_between(dice, 2, 4); blocks > 0; blocks--) {
        if (depth == 0 || dice_one_in(dice, 4)) {
            size_t bytes = lengths[dice_below(dice, MEP_COUNT_OF(lengths))];

            mep_layout_add_bytes(shape.layout, offset, bytes);
            for (size_t byte = 0; byte < bytes; byte++)
                shape.places[shape.bytes++] = offset + (ptrdiff_t)byte;
            offset += dice_one_in(dice, 3) ? (ptrdiff_t)bytes : 16;
            continue;
        }
        shape_t unit = random_shape(dice, depth - 1);
        size_t count = unit.bytes > 400 ? 1 : (size_t)dice_below(dice, 5);
        add_units(&shape, offset, count, random_distance(dice, &unit), &unit);
        offset += random_distance(dice, &unit);
        shape_free(&unit);
    }
    CHECK_EQ(shape.layout->bytes, shape.bytes);
    shape.layout->extent =
        dice_one_in(dice, 2) ? (ptrdiff_t)shape.bytes : dice_between(dice, -8, 64);
    return shape;
}

/* The place of a byte of an array of shapes that starts in the middle of its memory. */
static size_t place_of(const shape_t *shape, size_t byte)
{
    CHECK(shape->bytes > 0);
    ptrdiff_t place = REACH + (ptrdiff_t)(byte / shape->bytes) * shape->layout->extent +
                      shape->places[byte % shape->bytes];

    CHECK(place >= 0 && place < 2 * REACH);
    return (size_t)place;
}

static void check_in_parts(dice_t *dice, const shape_t *shape, size_t count)
{
    mep_buffer_t from = mep_layout_buffer(shape->layout, source + REACH, count);
    mep_buffer_t to = mep_layout_buffer(shape->layout, got + REACH, count);

    CHECK_EQ(from.bytes, count * shape->bytes);
    for (size_t offset = 0, part; offset < from.bytes; offset += part) {
        part = (size_t)dice_between(dice, 0, dice_one_in(dice, 2) ? 20 : (int)from.bytes);
        part = MEP_MIN(part, from.bytes - offset);

        unsigned char *packed = mep_malloc(part);
        mep_buffer_read(&from, offset, packed, part);
        for (size_t i = 0; i < part; i++) {
            CHECK_EQ(packed[i], source[place_of(shape, offset + i)]);
            wanted[place_of(shape, offset + i)] = packed[i] = (unsigned char)dice_next(dice);
        }
        mep_buffer_write(&to, offset, packed, part);
        free(packed);
    }
}

static void fill_source(dice_t *dice)
{
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (unsigned char)dice_next(dice);
}

static void any_part_packs_and_unpacks(void)
{
    dice_t dice = {.seed = 1};

    fill_source(&dice);
    for (int round = 0; round < 3000; round++) {
        shape_t shape = random_shape(&dice, dice_below(&dice, 4));

        check_in_parts(&dice, &shape, (size_t)dice_below(&dice, 5));
        CHECK(memcmp(got, wanted, sizeof got) == 0);
        shape_free(&shape);
    }
}

/* Copies the first `bytes` between arrays of `count` shapes. */
static void check_copy(const shape_t *out, const shape_t *in, size_t count, size_t bytes)
{
    mep_buffer_t from = mep_layout_buffer(in->layout, source + REACH, count);
    mep_buffer_t to = mep_layout_buffer(out->layout, got + REACH, count);

    mep_buffer_copy(&to, &from, bytes);
    for (size_t i = 0; i < bytes; i++)
        wanted[place_of(out, i)] = source[place_of(in, i)];
    CHECK(memcmp(got, wanted, sizeof got) == 0);
}

static void unlike_layouts_copy(void)
{
    dice_t dice = {.seed = 2};

    fill_source(&dice);
    for (int round = 0; round < 500; round++) {
        shape_t in = random_shape(&dice, 1), out = random_shape(&dice, 1);

        check_copy(&out, &in, 100, 100 * MEP_MIN(in.bytes, out.bytes));
        shape_free(&in);
        shape_free(&out);
    }
}

/* Rows of blocks, with gaps of random widths. */
static shape_t random_face(dice_t *dice, size_t rows, size_t count, size_t bytes)
{
    shape_t block = shape_new(), row = shape_new(), face = shape_new();
    ptrdiff_t stride = (ptrdiff_t)bytes + 4 * dice_below(dice, 3);

    mep_layout_add_bytes(block.layout, 0, bytes);
    for (; block.bytes < bytes; block.bytes++)
        block.places[block.bytes] = (ptrdiff_t)block.bytes;
    add_units(&row, dice_below(dice, 9), count, stride, &block);
    add_units(&face, dice_below(dice, 9), rows,
              (stride * (ptrdiff_t)count + 8 * dice_below(dice, 3)) *
                  (dice_one_in(dice, 4) ? -1 : 1),
              &row);
    shape_free(&row);
    shape_free(&block);
    return face;
}

static void faces_copy_whole_and_in_part(void)
{
    static const size_t lengths[] = {1, 4, 8, 16, 24, 40};
    dice_t dice = {.seed = 3};

    fill_source(&dice);
    for (int round = 0; round < 1000; round++) {
        size_t rows = (size_t)dice_between(&dice, 1, 20),
               count = (size_t)dice_between(&dice, 1, 20);
        size_t length = lengths[dice_below(&dice, MEP_COUNT_OF(lengths))];
        shape_t in = random_face(&dice, rows, count, length);
        shape_t out = dice_one_in(&dice, 4) ? random_face(&dice, count, rows, length)
                                            : random_face(&dice, rows, count, length);
        size_t bytes = dice_one_in(&dice, 4) ? (size_t)dice_below(&dice, (int)in.bytes) : in.bytes;

        check_copy(&out, &in, 1, bytes);
        shape_free(&in);
        shape_free(&out);
    }
}

static void every_kind_of_store_shares_a_face(void)
{
    dice_t dice = {.seed = 4};

    fill_source(&dice);
    for (int round = 0; round < 300; round++) {
        mep_copy_tuner_t tuner = {.until_trial = dice_between(&dice, 0, 40000),
                                  .votes = dice_between(&dice, 0, 1)};
        shape_t face = random_face(&dice, 30, (size_t)dice_between(&dice, 1, 40), 24);
        mep_buffer_t from = mep_layout_buffer(face.layout, source + REACH, 1);
        size_t offset = (size_t)dice_below(&dice, 100), place = (size_t)dice_below(&dice, 100);

        mep_buffer_read_adaptive(&from, offset, got + place, from.bytes - offset, &tuner);
        for (size_t i = offset; i < from.bytes; i++)
            wanted[place + i - offset] = source[place_of(&face, i)];
        CHECK(memcmp(got, wanted, sizeof got) == 0);
        shape_free(&face);
    }
}

static void regular_types_stay_small(void)
{
    mep_layout_t *element = mep_layout_new(), *row = mep_layout_new(), *list = mep_layout_new();

    mep_layout_add_bytes(element, 0, 8);
    mep_layout_add(row, 0, 1000, 8, element);
    row->extent = 8000;
    CHECK(mep_layout_buffer(row, source, 3).layout == NULL);

    for (ptrdiff_t i = 0; i < 1000; i++)
        mep_layout_add(list, 24 * i, 1, 8, element);
    CHECK_EQ(list->count, 1);
    mep_layout_release(list);
    mep_layout_release(row);
    mep_layout_release(element);
}

UNIT_MAIN(NAMED(any_part_packs_and_unpacks), NAMED(unlike_layouts_copy),
          NAMED(faces_copy_whole_and_in_part), NAMED(every_kind_of_store_shares_a_face),
          NAMED(regular_types_stay_small))
