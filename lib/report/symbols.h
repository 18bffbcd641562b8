/* What the frames of this process's stacks are called. */
#ifndef MEP_REPORT_SYMBOLS_H
#define MEP_REPORT_SYMBOLS_H

#include "lib/report/report.h"

typedef struct {
    const void *frame;
    char function[128]; /* static ones too, unless the file is stripped: then FILE+0xOFFSET */
    char source[128];   /* FILE:LINE, of a script */
    char file[256], build_id[48];
    uint64_t offset; /* in `file`, or else the line */
    bool has_name;
    bool is_of_runtime; /* which only starts the program or its threads */
} mep_symbol_info_t;

/* Finding one is slow, so they are kept. All zeros is empty. */
typedef MEP_ROWS(mep_symbol_info_t *) mep_symbols_t;

/* `frame` is as in mep_stack_t. Equal frames give one pointer. */
const mep_symbol_info_t *mep_symbols_find(mep_symbols_t *symbols, const void *frame,
                                          bool is_script);
void mep_symbols_clear(mep_symbols_t *symbols);

/* The name as in the source: demangled, without parameters or a suffix such as .constprop.0. */
void mep_symbol_copy_readable(char *name, size_t size, const char *mangled);

#endif
