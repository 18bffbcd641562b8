#include "tools/common/json.h"

#include "lib/base/compiler.h"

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

void mep_json_write_string(FILE *out, const char *string)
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
