/* Writes JSON to a stream. A JSON library, loaded into a rank, could clash with the program's. */
#ifndef MEP_BASE_JSON_H
#define MEP_BASE_JSON_H

#include <stdio.h>

#include "lib/base/compiler.h"

/* Start with all but `out` zeroed. */
typedef struct {
    FILE *out;
    int depth;
    bool needs_comma;
    bool starts_line; /* set it to put the next value on a new line */
} mep_json_t;

/* `key` is NULL for an element of an array, and for the outermost value. `bracket` is { or [, and
 * } or ] to close. */
void mep_json_open(mep_json_t *json, const char *key, char bracket);
void mep_json_close(mep_json_t *json, char bracket);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD, since JSON allows no others. */
void mep_json_string(mep_json_t *json, const char *key, const char *text);
void mep_json_number(mep_json_t *json, const char *key, const char *format, ...) MEP_PRINTF(3, 4);
void mep_json_bool(mep_json_t *json, const char *key, bool value);

#endif
