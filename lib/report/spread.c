#include "lib/report/spread.h"

#include <inttypes.h>
#include <string.h>

#include "lib/report/units.h"

#define OWN_COMMUNICATOR "give each thread its own communicator"

typedef struct {
    const char *keyword, *cause, *cure;
} obstacle_words_t;

static const obstacle_words_t obstacles[MEP_OBSTACLES] = {
    [MEP_OBSTACLE_NONE] = {"none", NULL, NULL},
    [MEP_OBSTACLE_ALIKE] = {"alike", "they use the same peers and tags",
                            "give each thread its own tags, or try MULTIEP_MAP=thread if thread i "
                            "talks only to thread i"},
    [MEP_OBSTACLE_ANY_TAG] = {"any_tag", "they receive with MPI_ANY_TAG",
                              "name the tag, or " OWN_COMMUNICATOR},
    [MEP_OBSTACLE_ANY_SOURCE] = {"any_source", "they receive with MPI_ANY_SOURCE",
                                 "give each thread its own tags, or its own communicator"},
    [MEP_OBSTACLE_RECEIVER] = {"receiver", "a rank that they send to uses wildcards",
                               "name the source and tag there, or " OWN_COMMUNICATOR},
    [MEP_OBSTACLE_FAR_PEERS] = {"far_peers", "the communicator spans nodes",
                                "try MULTIEP_MAP=tag if the program never uses MPI_ANY_TAG"},
    [MEP_OBSTACLE_WHOLE_TAG] = {"whole_tag", "between nodes the whole tag chooses the endpoint",
                                "give each thread one tag, or its own communicator"},
    [MEP_OBSTACLE_FIXED] = {"fixed", "a setting or a hint fixes its endpoint",
                            "unset MULTIEP_MAP, or give the communicator no thread's number"},
    [MEP_OBSTACLE_FEW_ENDPOINTS] = {"few_endpoints", "there are more threads than endpoints",
                                    "try a larger MULTIEP_ENDPOINTS"}};

const char *mep_spread_keyword(mep_spread_obstacle_t obstacle)
{
    return obstacles[obstacle].keyword;
}

static const obstacle_words_t *words_of(const mep_communicator_row_t *row)
{
    for (mep_spread_obstacle_t obstacle = 0; obstacle < MEP_OBSTACLES; obstacle++)
        if (strcmp(obstacles[obstacle].keyword, row->obstacle) == 0)
            return &obstacles[obstacle];
    return &obstacles[MEP_OBSTACLE_NONE];
}

const char *mep_spread_cause(const mep_communicator_row_t *row)
{
    return words_of(row)->cause;
}

const char *mep_spread_cure(const mep_communicator_row_t *row)
{
    return words_of(row)->cure;
}

int mep_spread_worst_first(const void *left, const void *right)
{
    const mep_communicator_row_t *a = left, *b = right;
    int order = MEP_LARGER_FIRST(mep_spread_cause(a) != NULL, mep_spread_cause(b) != NULL);

    return order ? order : MEP_LARGER_FIRST(a->threads, b->threads);
}

mep_words_t mep_spread_describe(const mep_communicator_row_t *row)
{
    const char *cause = mep_spread_cause(row);

    if (strcmp(row->spread_by, "nothing") == 0)
        return mep_words("%s: %d threads, not spread, since %s", row->name, row->threads,
                         cause ? cause : "they met only briefly");
    return mep_words("%s: %d threads, spread by %s, %" PRIu64 " change%s%s%s", row->name,
                     row->threads, row->spread_by, row->changes, mep_plural(row->changes),
                     cause ? "; they still share endpoints, since " : "", cause ? cause : "");
}
