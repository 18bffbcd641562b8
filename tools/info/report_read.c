#include "tools/info/report_read.h"

#include "config.h"
#include "lib/base/log.h"

#ifdef HAVE_JANSSON

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "lib/report/schema.h"
#include "tools/info/report_lines.h"

#define CURE "give a report as MULTIEP_REPORT=NAME.json wrote it"

static bool read_record(const json_t *object, const mep_field_t *fields, void *record,
                        const char *path);

/* Tools such as jq may write a whole number as a real one. */
static bool is_whole(const json_t *value, double least, double most)
{
    double number = json_number_value(value);

    return json_is_number(value) && number >= least && number <= most && number == floor(number);
}

/* NULL, or what the value should have been. */
static const char *read_scalar(const json_t *value, const mep_field_t *field, void *to)
{
    if (field->kind == MEP_FIELD_INT && is_whole(value, MEP_NO_RANK, INT_MAX))
        *(int *)to = (int)json_number_value(value);
    else if (field->kind == MEP_FIELD_COUNT && is_whole(value, 0, (double)INT64_MAX))
        *(uint64_t *)to = json_is_integer(value) ? (uint64_t)json_integer_value(value)
                                                 : (uint64_t)json_number_value(value);
    else if (field->kind == MEP_FIELD_REAL && json_is_number(value))
        *(double *)to = json_number_value(value);
    else if (field->kind == MEP_FIELD_FLAG && json_is_boolean(value))
        *(bool *)to = json_is_true(value);
    else if (field->kind == MEP_FIELD_TEXT && json_is_string(value))
        mep_name_copy(to, field->size, json_string_value(value));
    else
        return (const char *[]){
            [MEP_FIELD_INT] = "a whole number", [MEP_FIELD_COUNT] = "a count",
            [MEP_FIELD_REAL] = "a number",      [MEP_FIELD_FLAG] = "true or false",
            [MEP_FIELD_TEXT] = "a string",      [MEP_FIELD_OBJECT] = "an object",
            [MEP_FIELD_ROWS] = "an array"}[field->kind];
    return NULL;
}

static bool read_field(const json_t *value, const mep_field_t *field, void *record,
                       const char *path)
{
    void *to = (char *)record + field->offset;

    if (!value && field->may_be_missing)
        return true;
    if (field->kind == MEP_FIELD_OBJECT && json_is_object(value))
        return read_record(value, field->fields, to, path);
    if (field->kind == MEP_FIELD_ROWS && json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!read_record(json_array_get(value, i), field->fields,
                             mep_field_add_row(field, record), path))
                return false;
        return true;
    }

    const char *wanted = read_scalar(value, field, to);
    if (wanted)
        mep_log_error("%s: \"%s\" %s %s; " CURE, path, field->name,
                      value ? "is not" : "is missing, and must be", wanted);
    return !wanted;
}

/* Unknown keys are skipped, since a later version may add some to the same format. */
static bool read_record(const json_t *object, const mep_field_t *fields, void *record,
                        const char *path)
{
    for (const mep_field_t *field = fields; field->name; field++)
        if (!read_field(json_object_get(object, field->name), field, record, path))
            return false;
    return true;
}

static json_t *load(const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    FILE *file = fopen(path, "re");
    json_error_t error;
    int byte;

    if (!file) {
        mep_log_error("cannot read %s (%s)", path, strerror(errno));
        return NULL;
    }
    for (const char *mark = byte_order_mark; (byte = fgetc(file)) == (unsigned char)*mark && *mark;)
        mark++;
    ungetc(byte, file);

    /* Jansson tells of a failed allocation with no words, or as if the syntax were wrong. */
    errno = 0;

    json_t *root = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
    if (!root && errno == ENOMEM)
        mep_log_error(
            "out of memory while reading %s; raise the limit that ulimit -v shows, or use "
            "a machine with more",
            path);
    else if (!root && ferror(file))
        mep_log_error("cannot read %s (%s)", path, strerror(errno));
    else if (!root)
        mep_log_error("%s, line %d: %s; " CURE ", in UTF-8", path, error.line, error.text);
    fclose(file);
    return root;
}

static bool has_known_format(const json_t *root, const char *path)
{
    const json_t *format = json_object_get(root, "format");

    if (!json_is_number(format))
        mep_log_error("%s has no \"format\" number, so it is no report; " CURE, path);
    else if (json_number_value(format) != MEP_REPORT_FORMAT)
        mep_log_error("%s has format %g, and this multiep-info reads format %d; use that of the "
                      "version that wrote it",
                      path, json_number_value(format), MEP_REPORT_FORMAT);
    return json_number_value(format) == MEP_REPORT_FORMAT;
}

static int by_rank(const void *left, const void *right)
{
    const mep_rank_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(b->rank, a->rank);
}

static bool has_sound_ranks(mep_report_t *report, const char *path)
{
    bool sound = report->size > 0 && report->ranks.count > 0 &&
                 (*report->partial || report->ranks.count == (size_t)report->size);

    MEP_KEEP_FIRST(report->ranks, SIZE_MAX, by_rank);
    MEP_FOR_ROWS (rank, report->ranks) {
        sound &= rank->rank >= 0 && rank->rank < report->size &&
                 (rank == report->ranks.of || rank[-1].rank != rank->rank);
        MEP_FOR_ROWS (peer, rank->peers)
            sound &= peer->rank >= 0 && peer->rank < report->size;
    }
    if (!sound)
        mep_log_error(
            "%s: its \"ranks\" and their \"peers\" are not those of a job of \"size\" %d; " CURE,
            path, report->size);
    return sound;
}

/* Each is compared with all the others. */
static bool has_few_places(const mep_report_t *report, const char *path)
{
    enum { MOST_PLACES = 256 };

    MEP_FOR_ROWS (rank, report->ranks) {
        if (rank->places.count > MOST_PLACES) {
            mep_log_error("%s: a rank has more than %d \"places\"; " CURE, path, MOST_PLACES);
            return false;
        }
    }
    return true;
}

bool mep_report_read(mep_report_t *report, const char *path)
{
    json_t *root = load(path);

    *report = (mep_report_t){0};

    bool good = root && has_known_format(root, path) &&
                read_record(root, mep_report_fields, report, path) &&
                has_sound_ranks(report, path) && has_few_places(report, path);
    json_decref(root);
    if (good) {
        mep_report_add_lines(report);
        mep_report_conclude(report);
    }
    return good;
}

#else

bool mep_report_read(mep_report_t *report, const char *path)
{
    *report = (mep_report_t){0};
    mep_log_error("cannot read %s: this multiep-info was built without Jansson. Install it "
                  "(libjansson-dev), and configure again",
                  path);
    return false;
}

#endif
