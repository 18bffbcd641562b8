/* Reads a table of numbers from a CSV file, as programs and spreadsheets save them.
 *
 * Commas, semicolons, tabs, bars or spaces separate the fields, which may be quoted. Lines end in
 * LF, CRLF or CR. Title lines and a header may stand above the numbers. Empty lines and those that
 * start with # are skipped. A missing value becomes NAN. What is in doubt is an error.
 */
#ifndef CSV_H
#define CSV_H

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CSV_MAX_COLUMNS = 4096, CSV_MAX_LINE = 1 << 20, CSV_MAX_LINES_ABOVE = 20 };

typedef struct {
    int rows, columns;
    float *values;                /* row by row */
    int *lines;                   /* of each row in the file */
    char *names[CSV_MAX_COLUMNS]; /* NULL without a header */
    char error[512];

    /* The reader's own. */
    int line, room, lines_above, field_count;
    int widths_above[CSV_MAX_LINES_ABOVE]; /* of each line, without its last empty fields */
    char separator, decimal_mark, separators_above[CSV_MAX_LINES_ABOVE];
    char text[CSV_MAX_LINE], header[CSV_MAX_LINE], cells[CSV_MAX_LINE + 1];
    char *fields[CSV_MAX_COLUMNS];
    char doubt[64]; /* a value such as 1,234, until another shows what its comma means */
    int doubt_line;
} csv_t;

__attribute__((format(printf, 2, 3))) static bool csv_fail(csv_t *csv, const char *format, ...)
{
    int used = snprintf(csv->error, sizeof csv->error, "line %d: ", csv->line);
    va_list values;

    va_start(values, format);
    vsnprintf(csv->error + used, sizeof csv->error - (size_t)used, format, values);
    va_end(values);
    return false;
}

/* A line break inside quotes belongs to the field. False at the end, or on an error. */
static bool csv_next_line(csv_t *csv, FILE *file)
{
    size_t length = 0;
    bool quoted = false;
    int c;

    csv->line++;
    while ((c = getc(file)) != EOF && (quoted || (c != '\n' && c != '\r'))) {
        if (c == '\0')
            return csv_fail(csv, "this is not plain text; unpack it, or save it as CSV in UTF-8");
        if (length == CSV_MAX_LINE - 1)
            return csv_fail(csv, "it is longer than 1 MiB, or a quote is not closed");
        csv->text[length++] = (char)c;
        quoted ^= c == '"' && csv->text[0] != '#';
        if (csv->line == 1 && length == 3 && memcmp(csv->text, "\xef\xbb\xbf", 3) == 0)
            length = 0;
    }
    csv->text[length] = '\0';
    if (c == '\r' && (c = getc(file)) != '\n' && c != EOF)
        ungetc(c, file);
    if (ferror(file) || quoted)
        return csv_fail(csv, "%s", quoted ? "a quote is not closed" : strerror(errno));
    return c != EOF || length > 0;
}

/* A comma comes late, since beside any other separator it is a decimal mark. */
static char csv_guess_separator(const char *text)
{
    for (const char *candidate = ";\t|,"; *candidate; candidate++) {
        bool quoted = false;

        for (const char *c = text; *c; quoted ^= *c++ == '"')
            if (*c == *candidate && !quoted)
                return *candidate;
    }
    return ' ';
}

/* Fills `fields`, without their quotes and the blanks around them. */
static bool csv_split(csv_t *csv, const char *text)
{
    const char *blanks = csv->separator == '\t' ? " " : " \t";
    char *out = csv->cells;

    csv->field_count = 0;
    do {
        text += strspn(text, blanks);
        if (!*text && csv->separator == ' ')
            break;
        if (csv->field_count == CSV_MAX_COLUMNS)
            return csv_fail(csv, "there are more than %d columns", CSV_MAX_COLUMNS);

        char *field = csv->fields[csv->field_count++] = out;
        for (bool quoted = false; *text && (quoted || *text != csv->separator); text++) {
            if (*text != '"' || (quoted && text[1] == '"' && *++text))
                *out++ = *text;
            else
                quoted = !quoted;
        }
        while (out > field && strchr(blanks, out[-1]))
            out--;
        *out++ = '\0';
    } while (*text++);
    return true;
}

static bool csv_is_missing(const char *field)
{
    static const char *const words[] = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(field, words[i]) == 0)
            return true;
    return false;
}

/* With either decimal mark. */
static bool csv_parse(const char *field, float *value)
{
    char number[64], *end;

    if (strcasecmp(field, "true") == 0 || strcasecmp(field, "false") == 0)
        field = strlen(field) == 4 ? "1" : "0";
    if (snprintf(number, sizeof number, "%s", field) >= (int)sizeof number)
        return false;
    if ((end = strchr(number, ',')))
        *end = '.';
    *value = strtof(number, &end);
    return end != number && !*end;
}

/* Whether the mark could also group thousands. */
static bool csv_is_ambiguous(const char *field, const char *mark)
{
    field += strspn(field, "+-");
    return *field != '0' && mark > field && mark - field <= 3 && strlen(mark + 1) == 3 &&
           strspn(mark + 1, "0123456789") == 3;
}

static bool csv_convert(csv_t *csv, int column, float *value)
{
    const char *field = csv->fields[column];
    const char *mark = strpbrk(field, ".,");

    *value = NAN;
    if (csv_is_missing(field))
        return true;
    if (!csv_parse(field, value))
        return csv_fail(csv,
                        "\"%.40s\" in column %d is not a plain number, such as -1234.5; "
                        "correct it, empty the field, or remove the column",
                        field, column + 1);
    if (mark && *mark == ',' && csv_is_ambiguous(field, mark)) {
        snprintf(csv->doubt, sizeof csv->doubt, "%s", field);
        csv->doubt_line = csv->line;
    } else if (mark && csv->decimal_mark && csv->decimal_mark != *mark) {
        return csv_fail(csv,
                        "\"%.40s\" has another decimal mark than earlier numbers; use one "
                        "mark, and do not group thousands",
                        field);
    } else if (mark) {
        csv->decimal_mark = *mark;
    }
    return true;
}

/* The width of the line without the empty fields at its end. */
static int csv_filled_width(const csv_t *csv)
{
    int width = csv->field_count;

    while (width > 0 && !*csv->fields[width - 1])
        width--;
    return width;
}

static bool csv_add_row(csv_t *csv)
{
    if (csv->field_count < csv->columns || csv_filled_width(csv) > csv->columns)
        return csv_fail(csv, "there are %d fields, but the table has %d columns", csv->field_count,
                        csv->columns);
    if (csv->rows == csv->room) {
        if (csv->room >= 1 << 30)
            return csv_fail(csv, "there are more than %d rows", csv->room);
        csv->room = csv->room ? 2 * csv->room : 1024;

        size_t room = (size_t)csv->room;
        float *values = realloc(csv->values, room * (size_t)csv->columns * sizeof *values);
        int *lines = realloc(csv->lines, room * sizeof *lines);
        csv->values = values ? values : csv->values;
        csv->lines = lines ? lines : csv->lines;
        if (!values || !lines)
            return csv_fail(csv, "out of memory; use fewer rows");
    }

    float *row = csv->values + (size_t)csv->rows * (size_t)csv->columns;
    for (int column = 0; column < csv->columns; column++)
        if (!csv_convert(csv, column, &row[column]))
            return false;
    csv->lines[csv->rows++] = csv->line;
    return true;
}

/* True if most of its fields are numbers. pandas heads unnamed columns 0, 1, 2 and so on. */
static bool csv_looks_like_data(const csv_t *csv)
{
    int numbers = 0, words = 0, counted = 0;

    for (int i = 0; i < csv->field_count; i++) {
        float value;

        if (csv_is_missing(csv->fields[i]))
            continue;
        if (!csv_parse(csv->fields[i], &value))
            words++;
        else
            counted += value == (float)numbers++ && !strpbrk(csv->fields[i], ".,");
    }
    return numbers > words && (counted < numbers || numbers < 5 || *csv->header);
}

/* The last line above the numbers is the header. With a single field, it is only a title. */
static bool csv_start_table(csv_t *csv)
{
    int width = csv->columns = csv->field_count;

    for (int above = 0; above < csv->lines_above - 1; above++)
        if (csv->separators_above[above] == csv->separator && csv->widths_above[above] > 1 &&
            abs(csv->widths_above[above] - width) <= 1)
            return csv_fail(csv, "two lines above these numbers could be the header; keep the "
                                 "names, and delete the units or title, or start them with #");
    if (!csv_split(csv, csv->header))
        return false;
    if (csv_filled_width(csv) > 1) {
        /* R gives the column of row names no field in the header. */
        int shift = csv->field_count == width - 1 && *csv->text == '"';

        csv->columns = csv_filled_width(csv) + shift;
        for (int column = 0; column < csv->columns; column++)
            csv->names[column] = strdup(column < shift ? "" : csv->fields[column - shift]);
    }
    return csv_split(csv, csv->text) && csv_add_row(csv);
}

static bool csv_take_line(csv_t *csv)
{
    if (csv->text[0] == '#' && strncasecmp(csv->text, "#n/a", 4) != 0)
        return true;
    if (!csv->rows)
        csv->separator = csv_guess_separator(csv->text);
    if (!csv_split(csv, csv->text))
        return false;
    if (!csv_filled_width(csv))
        return true;
    if (csv->rows)
        return csv_add_row(csv);
    if (csv->field_count > 1 && csv_looks_like_data(csv))
        return csv_start_table(csv);
    if (++csv->lines_above > CSV_MAX_LINES_ABOVE)
        return csv_fail(csv, "there is still no row with two or more numbers");
    csv->widths_above[csv->lines_above - 1] = csv_filled_width(csv);
    csv->separators_above[csv->lines_above - 1] = csv->separator;
    memcpy(csv->header, csv->text, strlen(csv->text) + 1);
    return true;
}

/* A separator at the end of every line makes a column that no header rules out. */
static void csv_drop_empty_last_column(csv_t *csv)
{
    size_t rows = (size_t)csv->rows, kept = (size_t)csv->columns - 1;

    for (size_t row = 0; row < rows; row++)
        if (csv->names[0] || !isnan(csv->values[row * (kept + 1) + kept]))
            return;
    for (size_t row = 1; row < rows; row++)
        memmove(csv->values + row * kept, csv->values + row * (kept + 1), kept * sizeof(float));
    csv->columns--;
}

/* `csv` must be zeroed. On failure, `error` says why. */
static bool csv_read(csv_t *csv, const char *path)
{
    FILE *file = fopen(path, "rb");

    if (!file) {
        snprintf(csv->error, sizeof csv->error, "%s", strerror(errno));
        return false;
    }
    while (csv_next_line(csv, file) && csv_take_line(csv))
        continue;
    fclose(file);
    if (*csv->error)
        return false;
    if (!csv->rows)
        return csv_fail(csv, "the file ends without a row of two or more numbers");
    csv_drop_empty_last_column(csv);
    csv->line = csv->doubt_line;
    if (csv->doubt_line && csv->decimal_mark != ',')
        return csv_fail(csv, "the comma in \"%s\" may group thousands; write it without one",
                        csv->doubt);
    return true;
}

static void csv_free(csv_t *csv)
{
    for (int column = 0; column < CSV_MAX_COLUMNS; column++)
        free(csv->names[column]);
    free(csv->values);
    free(csv->lines);
}

#endif
