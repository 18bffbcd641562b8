#include "lib/hostmpi/offload.h"

#include <stdlib.h>
#include <string.h>

#include "lib/hostmpi/identify.h"
#include "lib/sys/environment.h"

const char *mep_offload_name(mep_offload_t offload)
{
    static const char *const names[] = {"UCC", "HCOLL", "SHARP"};

    return names[offload];
}

/* A ready one if there is one. */
static const mep_nic_t *find_infiniband(const mep_nics_t *nics)
{
    const mep_nic_t *found = NULL;

    for (size_t i = 0; i < nics->count; i++)
        if (nics->of[i].kind == MEP_NIC_INFINIBAND && (!found || found->state != MEP_NIC_READY))
            found = &nics->of[i];
    return found;
}

static void default_mca_parameter(const char *libdir, const char *parameter, const char *value)
{
    if (!*mep_environment_openmpi_source(libdir, parameter).text)
        mep_environment_default(mep_words("OMPI_MCA_%s", parameter).text, value);
}

/* Open MPI's UCC reads a variable under its prefix, and without one if that is unset. */
static void default_ucc_variable(const char *prefix, const char *variable, const char *value)
{
    if (!getenv(variable) && !getenv(mep_words("OMPI_%s", variable).text))
        mep_environment_default(mep_words("%s%s", prefix, variable).text, value);
}

void mep_offload_steer(mep_coll_choice_t choice, const void *mpi_symbol)
{
    static mep_nics_t nics;

    if (choice != MEP_COLL_UCC && choice != MEP_COLL_SHARP)
        return;

    mep_mpi_library_t mpi = mep_mpi_library_identify(mpi_symbol);
    if (mpi.is_openmpi) {
        default_mca_parameter(mpi.libdir, "coll_ucc_enable", "1");
        default_mca_parameter(mpi.libdir, "coll_ucc_priority", "100");
    } else if (!getenv("MPIR_CVAR_CH4_UCC_ENABLE")) {
        mep_environment_default("MPIR_CVAR_CH4_UCX_ENABLE_UCC", "1");
    }
    if (choice != MEP_COLL_SHARP)
        return;
    default_ucc_variable(mpi.is_openmpi ? "OMPI_" : "", "UCC_CL_BASIC_TLS", "ucp,sharp");
    mep_nics_read(&nics, "");

    const mep_nic_t *nic = find_infiniband(&nics);
    if (nic && nic->state == MEP_NIC_READY)
        default_ucc_variable("", "UCC_TL_SHARP_DEVICES", mep_words("%s:1", nic->name).text);
}

static bool is_on(const char *value)
{
    return *value && !mep_words_contain("0,no,n,off,false,disable,disabled,none", value);
}

static bool lists_sharp(const char *value)
{
    return *value != '^' && mep_words_contain(value, "sharp");
}

static const struct {
    mep_offload_t offload;
    bool (*enables)(const char *value);
    const char *variables;
} switches[] = {
    {MEP_OFFLOAD_UCC, is_on,
     "OMPI_MCA_coll_ucc_enable,MPIR_CVAR_CH4_UCX_ENABLE_UCC,MPIR_CVAR_CH4_UCC_ENABLE"},
    {MEP_OFFLOAD_HCOLL, is_on,
     "OMPI_MCA_coll_hcoll_enable,MPIR_CVAR_ENABLE_HCOLL,MPIR_CVAR_CH3_ENABLE_HCOLL,"
     "I_MPI_COLL_EXTERNAL"},
    {MEP_OFFLOAD_SHARP, is_on, "HCOLL_ENABLE_SHARP,MV2_ENABLE_SHARP,MVP_ENABLE_SHARP"},
    {MEP_OFFLOAD_SHARP, lists_sharp,
     "OMPI_UCC_CL_BASIC_TLS,UCC_CL_BASIC_TLS,OMPI_UCC_CL_HIER_TLS,UCC_CL_HIER_TLS,"
     "OMPI_UCC_CL_HIER_NODE_LEADERS_SBGP_TLS,UCC_CL_HIER_NODE_LEADERS_SBGP_TLS"},
};

mep_words_t mep_offload_request(mep_offload_t offload, mep_coll_choice_t choice)
{
    char name[64];

    if (choice == MEP_COLL_SHARP && offload != MEP_OFFLOAD_HCOLL)
        return mep_words("MULTIEP_COLL=sharp");
    if (choice == MEP_COLL_UCC && offload == MEP_OFFLOAD_UCC)
        return mep_words("MULTIEP_COLL=ucc");
    for (size_t i = 0; i < MEP_COUNT_OF(switches); i++) {
        const char *rest = switches[i].offload == offload ? switches[i].variables : "";

        while (mep_words_next(&rest, name, sizeof name)) {
            const char *value = getenv(name);

            if (value && switches[i].enables(value))
                return mep_words("%s=%s", name, value);
        }
    }
    return mep_words("%s", "");
}

static mep_obstacle_t software_obstacle(mep_offload_t offload, mep_offload_state_t state)
{
    const char *name = mep_offload_name(offload);

    if (state == MEP_OFFLOAD_ABSENT)
        return (mep_obstacle_t){mep_words("the MPI library comes without %s", name),
                                "use one that has it, such as the Open MPI of NVIDIA's HPC-X"};
    if (state == MEP_OFFLOAD_IDLE)
        return (mep_obstacle_t){mep_words("the MPI library did not start %s", name),
                                "see whether a parameter turns it off, and what "
                                "OMPI_MCA_coll_base_verbose=10 says"};
    if (state == MEP_OFFLOAD_OUTRANKED)
        return (mep_obstacle_t){mep_words("Open MPI's own collectives outrank %s", name),
                                "raise the component's priority to 100"};
    return (mep_obstacle_t){{""}, ""};
}

/* SHARP runs in the switches, and is reached through UCC or HCOLL. */
static mep_obstacle_t sharp_obstacle(const mep_offload_facts_t *facts)
{
    const mep_nic_t *nic = find_infiniband(&facts->nics);
    mep_obstacle_t obstacle =
        software_obstacle(MEP_OFFLOAD_SHARP, facts->states[MEP_OFFLOAD_SHARP]);

    if (!nic) {
        mep_words_add(&obstacle.reason, ", and ", "this node has no InfiniBand device");
        obstacle.cure = "SHARP needs InfiniBand switches; do not ask for it on other networks";
    } else if (nic->state != MEP_NIC_READY) {
        mep_words_add(&obstacle.reason, ", and ", "%s", mep_nic_fault(nic).text);
        obstacle.cure = mep_nic_cure(nic);
    }
    return obstacle;
}

mep_obstacle_t mep_offload_obstacle(mep_offload_t offload, const mep_offload_facts_t *facts)
{
    return offload == MEP_OFFLOAD_SHARP ? sharp_obstacle(facts)
                                        : software_obstacle(offload, facts->states[offload]);
}
