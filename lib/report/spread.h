/* How a communicator that several threads use was spread over endpoints, in the words of both the
 * summary and the report. */
#ifndef MEP_REPORT_SPREAD_H
#define MEP_REPORT_SPREAD_H

#include "lib/report/report.h"
#include "lib/sys/words.h"

/* Why its threads still share an endpoint. */
typedef enum {
    MEP_OBSTACLE_NONE,
    MEP_OBSTACLE_ALIKE,
    MEP_OBSTACLE_ANY_TAG,
    MEP_OBSTACLE_ANY_SOURCE,
    MEP_OBSTACLE_RECEIVER,
    MEP_OBSTACLE_FAR_PEERS,
    MEP_OBSTACLE_WHOLE_TAG,
    MEP_OBSTACLE_FIXED,
    MEP_OBSTACLE_FEW_ENDPOINTS,
    MEP_OBSTACLES
} mep_spread_obstacle_t;

/* For a row's `obstacle`. */
const char *mep_spread_keyword(mep_spread_obstacle_t obstacle);

/* As in "MPI_COMM_WORLD: 4 threads, spread by tag, 1 change". */
mep_words_t mep_spread_describe(const mep_communicator_row_t *row);

/* NULL if the row has no obstacle. */
const char *mep_spread_cause(const mep_communicator_row_t *row);
const char *mep_spread_cure(const mep_communicator_row_t *row);

/* Compares rows: those with an obstacle come first, and then those with most threads. */
int mep_spread_worst_first(const void *left, const void *right);

#endif
