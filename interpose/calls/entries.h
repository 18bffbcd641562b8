/* Each function that we export has three entries, which differ only if the program has a PMPI tool:
 *
 *     MPI_Send, PMPI_Send   go to the tool's function of that name, if there is one (tools.h)
 *     inner_Send            never does. The MPI library's own two names lead here (redirect.c)
 *
 * So a tool reaches multiep whether it calls PMPI_Send or looks up the next MPI_Send.
 */
#ifndef MEP_INTERPOSE_CALLS_ENTRIES_H
#define MEP_INTERPOSE_CALLS_ENTRIES_H

#include "lib/base/compiler.h"

typedef enum { MEP_NAME_MPI, MEP_NAME_PMPI, MEP_NAME_COUNT } mep_name_t;

typedef struct {
    const char *names[MEP_NAME_COUNT];
    void *inner;
    void *tool[MEP_NAME_COUNT]; /* or NULL */
} mep_entries_t;

/* Of every function, and then NULL. */
extern MEP_HIDDEN mep_entries_t *const mep_entries[];

#endif
