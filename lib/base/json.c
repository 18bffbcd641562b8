#include "lib/base/json.h"

#include <stdarg.h>

/* The length of the well-formed UTF-8 sequence of several bytes at `text`, or 0. */
static size_t sequence_length(const unsigned char *text)
{
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    unsigned lowest = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    unsigned highest = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;

    if (text[0] < 0xc2 || text[0] > 0xf4 || text[1] < lowest || text[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static void write_quoted(FILE *out, const char *string)
{
    fputc('"', out);
    for (const unsigned char *text = (const unsigned char *)string; *text;) {
        size_t length = *text < 0x80 ? 1 : sequence_length(text);

        if (*text < ' ' || *text == '"' || *text == '\\' || length == 0)
            fprintf(out, "\\u%04x", length ? *text : 0xfffd);
        else
            fwrite(text, 1, length, out);
        text += MEP_MAX(length, 1);
    }
    fputc('"', out);
}

static void begin_value(mep_json_t *json, const char *key)
{
    if (json->needs_comma)
        fputc(',', json->out);
    if (json->starts_line || json->depth == 1)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    else if (json->needs_comma)
        fputc(' ', json->out);
    if (key)
        fprintf(json->out, "\"%s\": ", key);
    json->starts_line = false;
    json->needs_comma = true;
}

/* Each object in an array gets a line, as does each member of the outermost object. */
void mep_json_open(mep_json_t *json, const char *key, char bracket)
{
    json->starts_line |= json->depth > 0 && !key && bracket == '{';
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

void mep_json_close(mep_json_t *json, char bracket)
{
    json->depth--;
    json->needs_comma = true;
    fprintf(json->out, json->depth ? "%c" : "\n%c\n", bracket);
}

void mep_json_string(mep_json_t *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        write_quoted(json->out, text);
    else
        fputs("null", json->out);
}

void mep_json_number(mep_json_t *json, const char *key, const char *format, ...)
{
    va_list values;

    begin_value(json, key);
    va_start(values, format);
    vfprintf(json->out, format, values);
    va_end(values);
}

void mep_json_bool(mep_json_t *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
