#include "lib/base/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/cpus.h"
#include "lib/base/log.h"

#define PREFIX "MULTIEP_"

/* Variables by which the launcher informs the library. They are not settings. */
#define INTERNAL_PREFIX PREFIX "INTERNAL_"

enum { NAME_BYTES = 64, LONGEST_LIST = 255, SHORTEST_MAX_INFO_KEY = 35 };

/* The position of `word` in a list separated by |, or -1. */
static int find_word(const char *list, const char *word)
{
    for (int position = 0; *list; position++) {
        size_t length = strcspn(list, "|");

        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return position;
        list += length + (list[length] == '|');
    }
    return -1;
}

static int parse_switch(const char *text)
{
    if (find_word("1|on|yes|true|enable", text) >= 0)
        return 1;
    return find_word("0|off|no|false|disable", text) >= 0 ? 0 : -1;
}

static bool from_thread_split(char *text, size_t size)
{
    return parse_switch(text) == 1 && snprintf(text, size, "comm") > 0;
}

static bool from_thread_max(char *text, size_t size)
{
    long threads = strtol(text, NULL, 10);

    return threads > 0 && snprintf(text, size, "%ld", MEP_MIN(threads, MEP_MAX_ENDPOINTS)) > 0;
}

/* Intel's syntax is [+-]LEVEL[,FLAGS], and users set levels up to 5 for its start-up summary. */
static bool from_debug(char *text, size_t size)
{
    long level = strtol(text + (*text == '-'), NULL, 10);

    return level > 0 && snprintf(text, size, "%d", level > 5 ? 2 : 1) > 0;
}

static bool from_pin(char *text, size_t size)
{
    return parse_switch(text) == 0 && snprintf(text, size, "off") > 0;
}

static bool is_pin_policy(const char *text)
{
    int list[MEP_MAX_CPUS];

    return find_word("auto|off|compact|scatter", text) >= 0 || mep_cpus_parse_list(text, list) > 0;
}

static bool is_list_of_names(const char *text, const char *punctuation)
{
    for (const char *letter = text; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr(punctuation, *letter))
            return false;
    return strlen(text) <= LONGEST_LIST && text[strspn(text, punctuation)];
}

static bool is_provider_list(const char *text)
{
    return is_list_of_names(text, "^;, _-+");
}

static bool is_interface_list(const char *text)
{
    return is_list_of_names(text, ", _-.:/@");
}

static bool is_info_key(const char *text)
{
    return strlen(text) <= SHORTEST_MAX_INFO_KEY;
}

static bool is_report_path(const char *text)
{
    const char *ending = strrchr(text, '.');

    return strcmp(text, "-") == 0 ||
           (ending && (strcasecmp(ending, ".txt") == 0 || strcasecmp(ending, ".json") == 0 ||
                       strcasecmp(ending, ".html") == 0));
}

const mep_setting_info_t mep_setting_info[MEP_SETTING_COUNT] = {
#define MEP_SETTING(suffix, ...) {.name = PREFIX #suffix, __VA_ARGS__},
#include "lib/base/settings.def"
#undef MEP_SETTING
};

static bool allows_auto(const mep_setting_info_t *info)
{
    return strcmp(info->initial, "auto") == 0;
}

mep_setting_message_t mep_setting_accepts(mep_setting_id_t id)
{
    const mep_setting_info_t *info = &mep_setting_info[id];
    mep_setting_message_t words = {""};
    size_t length = 0;

    switch (info->kind) {
    case MEP_SETTING_CHOICE:
        for (const char *letter = info->choices; *letter; letter++) {
            const char *separator = strchr(letter + 1, '|') ? ", " : " or ";

            if (*letter == '|')
                length = (size_t)(stpcpy(words.text + length, separator) - words.text);
            else
                words.text[length++] = *letter;
        }
        break;
    case MEP_SETTING_NUMBER:
        snprintf(words.text, sizeof words.text, "%sa whole number from %d to %d",
                 allows_auto(info) ? "auto or " : "", info->min, info->max);
        break;
    case MEP_SETTING_SWITCH:
        snprintf(words.text, sizeof words.text, "0 or 1");
        break;
    case MEP_SETTING_TEXT:
        snprintf(words.text, sizeof words.text, "%s", info->accepts);
        break;
    }
    return words;
}

mep_setting_message_t mep_setting_choice(mep_setting_id_t id, int position)
{
    const char *list = mep_setting_info[id].choices;
    mep_setting_message_t word;

    for (; position > 0 && strchr(list, '|'); position--)
        list = strchr(list, '|') + 1;
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(list, "|"), list);
    return word;
}

/* False if the text does not fit. */
static bool copy_trimmed(char *to, size_t size, const char *from)
{
    while (isspace((unsigned char)*from))
        from++;
    size_t length = strlen(from);
    while (length > 0 && isspace((unsigned char)from[length - 1]))
        length--;
    if (length >= size)
        return false;
    memcpy(to, from, length);
    to[length] = '\0';
    return true;
}

static bool parse_number(const mep_setting_info_t *info, mep_setting_t *setting)
{
    char *end;

    if (allows_auto(info) && strcmp(setting->text, "auto") == 0) {
        setting->number = MEP_AUTO;
        return true;
    }
    long number = strtol(setting->text, &end, 10);
    setting->number = (int)number;
    return *end == '\0' && number >= info->min && number <= info->max;
}

static bool parse_trimmed(const mep_setting_info_t *info, mep_setting_t *setting)
{
    setting->number = 0;
    if (info->kind == MEP_SETTING_TEXT)
        return !*setting->text || info->valid(setting->text);

    for (char *letter = setting->text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (info->kind == MEP_SETTING_NUMBER)
        return parse_number(info, setting);
    setting->number = info->kind == MEP_SETTING_SWITCH ? parse_switch(setting->text)
                                                       : find_word(info->choices, setting->text);
    return setting->number >= 0;
}

bool mep_setting_parse(mep_setting_id_t id, const char *text, mep_setting_t *setting,
                       mep_setting_message_t *error)
{
    const mep_setting_info_t *info = &mep_setting_info[id];

    if (copy_trimmed(setting->text, sizeof setting->text, text)) {
        /* Job scripts export empty variables to mean "not set". */
        if (!*setting->text)
            snprintf(setting->text, sizeof setting->text, "%s", info->initial);
        if (parse_trimmed(info, setting))
            return true;
    }
    snprintf(error->text, sizeof error->text, "%s=\"%.100s\" is not valid; it accepts %.300s",
             info->name, text, mep_setting_accepts(id).text);
    return false;
}

static const char *get_unless_blank(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;

    return text && text[strspn(text, " \t\r\n")] ? text : NULL;
}

static bool load_alias(mep_setting_id_t id, const mep_setting_alias_t *alias,
                       mep_setting_t *setting)
{
    const char *raw = get_unless_blank(alias->name);
    char text[PATH_MAX] = "";
    mep_setting_message_t ignored;

    setting->source = alias->name;
    return raw && copy_trimmed(text, sizeof text, raw) &&
           (!alias->translate || alias->translate(text, sizeof text)) &&
           mep_setting_parse(id, text, setting, &ignored);
}

static bool load_setting(mep_setting_id_t id, mep_setting_t *setting, mep_setting_message_t *error)
{
    const mep_setting_info_t *info = &mep_setting_info[id];
    const char *text = get_unless_blank(info->name);

    setting->source = info->name;
    if (text && mep_setting_parse(id, text, setting, error))
        return true;
    for (int i = 0; !text && i < MEP_SETTING_ALIASES; i++)
        if (load_alias(id, &info->aliases[i], setting))
            return true;
    setting->source = NULL;
    return mep_setting_parse(id, info->initial, setting, error) && !text;
}

bool mep_settings_load(mep_settings_t *settings, mep_setting_message_t *error)
{
    bool good = true;

    /* Backwards, so that the message left over is that of the first bad value. */
    for (int id = MEP_SETTING_COUNT - 1; id >= 0; id--)
        good &= load_setting((mep_setting_id_t)id, &settings->of[id], error);
    return good;
}

bool mep_settings_say_off(void)
{
    mep_setting_t off;
    mep_setting_message_t ignored;

    return load_setting(MEP_SET_OFF, &off, &ignored) && off.number;
}

static size_t edit_distance(const char *typed, const char *known)
{
    size_t length = strlen(known);
    size_t row[NAME_BYTES];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (toupper((unsigned char)typed[i]) != known[j - 1]);

            diagonal = row[j];
            row[j] = MEP_MIN(replace, MEP_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const mep_setting_info_t *mep_setting_nearest(const char *name)
{
    const mep_setting_info_t *nearest = NULL;
    size_t shortest = MEP_MAX(2, (MEP_MAX(strlen(name), strlen(PREFIX)) - strlen(PREFIX)) * 2 / 3);

    for (int id = MEP_SETTING_COUNT - 1; id >= 0; id--) {
        size_t distance = edit_distance(name, mep_setting_info[id].name);

        if (distance <= shortest) {
            shortest = distance;
            nearest = &mep_setting_info[id];
        }
    }
    return nearest;
}

void mep_settings_warn_unknown(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        char name[NAME_BYTES];

        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) != 0 ||
            strncmp(*entry, INTERNAL_PREFIX, strlen(INTERNAL_PREFIX)) == 0)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);

        const mep_setting_info_t *nearest = mep_setting_nearest(name);
        if (!nearest)
            mep_log_warning("%s is not a setting; multiep --help lists them", name);
        else if (strcmp(nearest->name, name) != 0)
            mep_log_warning("%s is not a setting; did you mean %s?", name, nearest->name);
    }
}
