#ifndef MEP_COMMON_JSON_H
#define MEP_COMMON_JSON_H

#include <stdio.h>

/* With its quotes. Bytes that are not UTF-8 become U+FFFD, since JSON allows no others. */
void mep_json_write_string(FILE *out, const char *string);

#endif
