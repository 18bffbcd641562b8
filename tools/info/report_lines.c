#include "tools/info/report_lines.h"

#include "config.h"

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/report/symbols.h"
#include "lib/sys/words.h"

typedef struct {
    const char *path;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be read */
    mep_words_t build_id;
} object_t;

typedef MEP_ROWS(object_t) objects_t;

/* This also finds separate debug files, by their link or by the build id. */
static void open_object(object_t *object, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    const unsigned char *id;
    struct stat status;
    GElf_Addr unused;

    object->path = path;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(object->session = dwfl_begin(&callbacks)))
        return;
    object->module = dwfl_report_elf(object->session, path, path, -1, 0, true);
    dwfl_report_end(object->session, NULL, NULL);
    for (int i = 0, bytes = object->module ? dwfl_module_build_id(object->module, &id, &unused) : 0;
         i < bytes; i++)
        mep_words_add(&object->build_id, "", "%02x", id[i]);
}

static const object_t *object_at(objects_t *objects, const char *path)
{
    MEP_FOR_ROWS (object, *objects)
        if (strcmp(object->path, path) == 0)
            return object;

    object_t *object = MEP_ADD_ROW(*objects);
    open_object(object, path);
    return object;
}

static void look_up(mep_place_row_t *place, const object_t *object)
{
    if (!object->module ||
        strncmp(object->build_id.text, place->build_id, sizeof place->build_id - 1) != 0)
        return;

    Dwfl_Line *line = dwfl_module_getsrc(object->module, place->offset);
    int number = 0;
    const char *source = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    const char *symbol = strstr(place->site.function, "+0x")
                             ? dwfl_module_addrname(object->module, place->offset)
                             : NULL;

    if (source)
        MEP_SET_NAME(place->source, mep_words("%s:%d", basename(source), number).text);
    if (symbol)
        mep_symbol_copy_readable(place->site.function, sizeof place->site.function, symbol);
}

void mep_report_add_lines(mep_report_t *report)
{
    objects_t objects = {0};

    /* For its demangler. */
    dlopen("libstdc++.so.6", RTLD_LAZY);
    MEP_FOR_ROWS (rank, report->ranks)
        MEP_FOR_ROWS (place, rank->places)
            if (*place->file && !*place->source)
                look_up(place, object_at(&objects, place->file));
    MEP_FOR_ROWS (object, objects)
        dwfl_end(object->session);
    free(objects.of);
}

#else

void mep_report_add_lines(mep_report_t *report)
{
    (void)report;
}

#endif
