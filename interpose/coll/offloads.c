#include "interpose/coll/offloads.h"

#include <link.h>

#include "interpose/process/job.h"

/* The priority of coll/tuned, which Open MPI uses unless something outranks it. */
enum { OWN_PRIORITY = 30 };

static mep_coll_choice_t choice(void)
{
    return (mep_coll_choice_t)mep_job.settings.of[MEP_SET_COLL].number;
}

void mep_offloads_steer(void)
{
    mep_offload_steer(choice(), mep_host_symbol("PMPI_Get_library_version"));
}

/* The current value of a parameter of an Open MPI component, or -1. The MPI_T interface would tell
 * the same, but only after loading every component. */
static int parameter(mep_offload_t offload, const char *name)
{
    int (*find)(const char *name, int *index);
    int (*get)(int index, const int **value, void *source, const char **file);
    void *symbols[] = {mep_host_symbol("mca_base_var_find_by_name"),
                       mep_host_symbol("mca_base_var_get_value")};
    mep_words_t full = mep_words("coll_%s_%s", offload == MEP_OFFLOAD_UCC ? "ucc" : "hcoll", name);
    const int *value = NULL;
    int index;

    memcpy((void *)&find, (void *)&symbols[0], sizeof find);
    memcpy((void *)&get, (void *)&symbols[1], sizeof get);
    if (!find || !get || find(full.text, &index) != 0 || get(index, &value, NULL, NULL) != 0)
        return -1;
    return value ? *value : -1;
}

static int has_in_name(struct dl_phdr_info *object, size_t size, void *part)
{
    (void)size;
    return strstr(object->dlpi_name, part) != NULL;
}

static bool is_loaded(const char *part)
{
    return dl_iterate_phdr(has_in_name, (void *)part);
}

/* A component that fails to start turns its own switch off. */
static mep_offload_state_t state_of(mep_offload_t offload, const char *library, const char *plugins)
{
    int enabled = parameter(offload, "enable");

    if (enabled < 0 && !is_loaded(library))
        return MEP_OFFLOAD_ABSENT;
    if (enabled == 0 || !is_loaded(plugins))
        return MEP_OFFLOAD_IDLE;
    return enabled > 0 && parameter(offload, "priority") <= OWN_PRIORITY ? MEP_OFFLOAD_OUTRANKED
                                                                         : MEP_OFFLOAD_READY;
}

void mep_offloads_survey(mep_offload_facts_t *facts)
{
    mep_offload_state_t *states = facts->states;

    states[MEP_OFFLOAD_UCC] = state_of(MEP_OFFLOAD_UCC, "/libucc.so", "/libucc_cl_");
    states[MEP_OFFLOAD_HCOLL] = state_of(MEP_OFFLOAD_HCOLL, "/libhcoll.so", "/libhcoll.so");
    states[MEP_OFFLOAD_SHARP] = is_loaded("/libsharp_coll.so")                ? MEP_OFFLOAD_READY
                                : states[MEP_OFFLOAD_UCC] == MEP_OFFLOAD_IDLE ? MEP_OFFLOAD_IDLE
                                                                              : MEP_OFFLOAD_ABSENT;
    mep_nics_read(&facts->nics, "");
}

mep_words_t mep_offloads_request(mep_offload_t offload)
{
    mep_words_t request = mep_offload_request(offload, choice());

    if (*request.text || offload == MEP_OFFLOAD_SHARP || parameter(offload, "enable") <= 0)
        return request;
    return mep_words("Open MPI's parameters");
}
