/* Short strings passed by value, mostly for messages; and lists separated by commas. */
#ifndef MEP_SYS_WORDS_H
#define MEP_SYS_WORDS_H

#include "lib/base/compiler.h"

typedef struct {
    char text[768];
} mep_words_t;

/* What does not fit is cut off. */
mep_words_t mep_words(const char *format, ...) MEP_PRINTF(1, 2);

/* Appends, after `separator` unless `words` is empty. */
void mep_words_add(mep_words_t *words, const char *separator, const char *format, ...)
    MEP_PRINTF(3, 4);

/* "64 KiB", or "unlimited" for UINT64_MAX. */
mep_words_t mep_words_bytes(uint64_t bytes);

/* Copies the next item of a list separated by commas, without its spaces, and advances `*list`.
 * False at the end. */
bool mep_words_next(const char **list, char *item, size_t size);

/* Whether `item` is in a list separated by commas, ignoring case. */
bool mep_words_contain(const char *list, const char *item);

#endif
