/* The one list of a report's fields. It drives writing and reading JSON, and packing a rank's rows
 * to send them. */
#ifndef MEP_REPORT_SCHEMA_H
#define MEP_REPORT_SCHEMA_H

#include "lib/report/report.h"

typedef enum {
    MEP_FIELD_INT,
    MEP_FIELD_COUNT,
    MEP_FIELD_REAL,
    MEP_FIELD_FLAG,
    MEP_FIELD_TEXT,
    MEP_FIELD_OBJECT,
    MEP_FIELD_ROWS
} mep_field_kind_t;

/* A list of these ends with one that has no name. */
typedef struct mep_field {
    const char *name;
    mep_field_kind_t kind;
    size_t offset;
    size_t size;                    /* of a text, or of one row */
    const struct mep_field *fields; /* of an object or a row */
    bool may_be_missing;            /* early reports of the format lack it */
} mep_field_t;

extern const mep_field_t mep_report_fields[];

/* Any MEP_ROWS. */
typedef struct {
    char *of;
    size_t count;
} mep_any_rows_t;

mep_any_rows_t mep_field_rows(const mep_field_t *field, const void *record);
void *mep_field_add_row(const mep_field_t *field, void *record);

/* A rank as one block, whose size is a multiple of 8. Free it. */
void *mep_rank_pack(const mep_rank_row_t *rank, size_t *bytes);
void mep_rank_unpack(mep_rank_row_t *rank, const void *block);

/* These free the rows, not the record. */
void mep_rank_clear(mep_rank_row_t *rank);
void mep_report_clear(mep_report_t *report);

#endif
