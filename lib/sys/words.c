#include "lib/sys/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

mep_words_t mep_words(const char *format, ...)
{
    mep_words_t words;
    va_list values;

    va_start(values, format);
    vsnprintf(words.text, sizeof words.text, format, values);
    va_end(values);
    return words;
}

void mep_words_add(mep_words_t *words, const char *separator, const char *format, ...)
{
    size_t length = strlen(words->text);
    va_list values;

    snprintf(words->text + length, sizeof words->text - length, "%s", length ? separator : "");
    length = strlen(words->text);
    va_start(values, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, values);
    va_end(values);
}

mep_words_t mep_words_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    size_t unit = 0;

    if (bytes == UINT64_MAX)
        return mep_words("unlimited");
    for (; unit + 1 < MEP_COUNT_OF(units) && bytes >= 1024; unit++) {
        if (bytes % 1024 && bytes < 10240)
            break;
        bytes /= 1024;
    }
    return mep_words("%" PRIu64 " %s", bytes, units[unit]);
}

bool mep_words_next(const char **list, char *item, size_t size)
{
    const char *start = *list + strspn(*list, ", ");
    size_t length = strcspn(start, ", ");

    snprintf(item, size, "%.*s", (int)length, start);
    *list = start + length;
    return length > 0;
}

bool mep_words_contain(const char *list, const char *item)
{
    mep_words_t next;

    while (mep_words_next(&list, next.text, sizeof next.text))
        if (strcasecmp(next.text, item) == 0)
            return true;
    return false;
}
