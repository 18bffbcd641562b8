/* Reads the settings of settings.def from the environment. */
#ifndef MEP_BASE_SETTINGS_H
#define MEP_BASE_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum { MEP_MAX_ENDPOINTS = 1024, MEP_SETTING_ALIASES = 2, MEP_SETTING_MESSAGE_BYTES = 512 };

/* The number of a setting whose initial value, "auto", leaves it to multiep. */
enum { MEP_AUTO = -1 };

typedef enum { MEP_MAP_AUTO, MEP_MAP_COMM, MEP_MAP_TAG, MEP_MAP_THREAD, MEP_MAP_OFF } mep_map_t;
typedef enum {
    MEP_TRANSPORT_AUTO,
    MEP_TRANSPORT_OFI,
    MEP_TRANSPORT_HOST,
    MEP_TRANSPORT_SHM
} mep_transport_choice_t;
typedef enum { MEP_GPU_OFF, MEP_GPU_NEAREST, MEP_GPU_RANK } mep_gpu_choice_t;
typedef enum {
    MEP_COLL_AUTO,
    MEP_COLL_NATIVE,
    MEP_COLL_HOST,
    MEP_COLL_UCC,
    MEP_COLL_SHARP
} mep_coll_choice_t;
typedef enum { MEP_BUFFERS_AUTO, MEP_BUFFERS_HOST } mep_buffers_choice_t;

typedef enum {
#define MEP_SETTING(name, ...) MEP_SET_##name,
#include "lib/base/settings.def"
#undef MEP_SETTING
    MEP_SETTING_COUNT
} mep_setting_id_t;

typedef enum {
    MEP_SETTING_CHOICE,
    MEP_SETTING_NUMBER,
    MEP_SETTING_SWITCH,
    MEP_SETTING_TEXT
} mep_setting_kind_t;

/* Another product's variable, read if ours is unset. A value that we cannot use is ignored. */
typedef struct {
    const char *name;
    /* Rewrites `text` from its owner's syntax to ours; false ignores it. May be NULL. */
    bool (*translate)(char *text, size_t size);
} mep_setting_alias_t;

typedef struct {
    const char *name;
    const char *initial;
    const char *help;
    mep_setting_kind_t kind;
    bool shared;                     /* all ranks must give the same value */
    const char *choices;             /* CHOICE: words, separated by | */
    int min, max;                    /* NUMBER */
    bool (*valid)(const char *text); /* TEXT */
    const char *accepts;             /* TEXT: what valid() allows, in words */
    mep_setting_alias_t aliases[MEP_SETTING_ALIASES];
} mep_setting_info_t;

typedef struct {
    int number;          /* a choice's position, a number, or a switch's 0 or 1 */
    const char *source;  /* the variable that gave it; NULL for the initial value */
    char text[PATH_MAX]; /* without surrounding spaces; in lower case unless it is TEXT */
} mep_setting_t;

typedef struct {
    mep_setting_t of[MEP_SETTING_COUNT];
} mep_settings_t;

typedef struct {
    char text[MEP_SETTING_MESSAGE_BYTES];
} mep_setting_message_t;

extern const mep_setting_info_t mep_setting_info[MEP_SETTING_COUNT];

/* False if a value is bad: `error` describes the first, and those settings stay initial. */
bool mep_settings_load(mep_settings_t *settings, mep_setting_message_t *error);

/* Whether MULTIEP_OFF is on. It overrides all else, so it can be asked before any is loaded. */
bool mep_settings_say_off(void);

bool mep_setting_parse(mep_setting_id_t id, const char *text, mep_setting_t *setting,
                       mep_setting_message_t *error);

/* What the setting accepts, in words. */
mep_setting_message_t mep_setting_accepts(mep_setting_id_t id);

/* The word at `position` of a CHOICE. */
mep_setting_message_t mep_setting_choice(mep_setting_id_t id, int position);

/* Warns, with a spelling hint, of each MULTIEP_ variable that is no setting. */
void mep_settings_warn_unknown(void);

/* The setting whose name is closest to `name`, or NULL if none is close. */
const mep_setting_info_t *mep_setting_nearest(const char *name);

#endif
