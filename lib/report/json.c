/* The report as JSON, driven by its schema. */
#include "lib/base/json.h"

#include <inttypes.h>

#include "lib/report/print.h"
#include "lib/report/schema.h"

static void print_record(mep_json_t *json, const char *key, const mep_field_t *fields,
                         const void *record);

static void print_rows(mep_json_t *json, const mep_field_t *field, const void *record)
{
    mep_any_rows_t rows = mep_field_rows(field, record);

    json->starts_line = true;
    mep_json_open(json, field->name, '[');
    for (size_t i = 0; i < rows.count; i++)
        print_record(json, NULL, field->fields, rows.of + i * field->size);
    mep_json_close(json, ']');
}

static void print_field(mep_json_t *json, const mep_field_t *field, const void *record)
{
    const void *value = (const char *)record + field->offset;

    switch (field->kind) {
    case MEP_FIELD_INT:
        mep_json_number(json, field->name, "%d", *(const int *)value);
        break;
    case MEP_FIELD_COUNT:
        mep_json_number(json, field->name, "%" PRIu64, *(const uint64_t *)value);
        break;
    case MEP_FIELD_REAL:
        mep_json_number(json, field->name, "%.9g", *(const double *)value);
        break;
    case MEP_FIELD_FLAG:
        mep_json_bool(json, field->name, *(const bool *)value);
        break;
    case MEP_FIELD_TEXT:
        mep_json_string(json, field->name, value);
        break;
    case MEP_FIELD_OBJECT:
        print_record(json, field->name, field->fields, value);
        break;
    case MEP_FIELD_ROWS:
        print_rows(json, field, record);
        break;
    }
}

static void print_record(mep_json_t *json, const char *key, const mep_field_t *fields,
                         const void *record)
{
    mep_json_open(json, key, '{');
    for (const mep_field_t *field = fields; field->name; field++)
        print_field(json, field, record);
    mep_json_close(json, '}');
}

void mep_report_print_json(FILE *file, const mep_report_t *report)
{
    print_record(&(mep_json_t){.out = file}, NULL, mep_report_fields, report);
}
