/* Finds out how the MPI library behind the standard ABI lays out a status. */
#include "interpose/abi/host.h"

#ifdef MEP_ABI_IS_STANDARD

mep_status_layout_t mep_status_layout;

static mep_status_field_t find_field(MPI_Count bytes, bool cancelled)
{
    MPI_Status status = {0};
    uint32_t word = 0;

    HOST(Status_set_elements_x)(&status, MPI_BYTE, bytes);
    HOST(Status_set_cancelled)(&status, cancelled);
    while (word + 1 < MEP_COUNT_OF(status.MPI_internal) && !status.MPI_internal[word])
        word++;
    return (mep_status_field_t){word, (uint32_t)status.MPI_internal[word]};
}

/* A layout that does not fit this form fails the self-check, which follows. */
void mep_abi_learn_status(void)
{
    mep_status_layout = (mep_status_layout_t){
        find_field(1, false), find_field((MPI_Count)1 << 32, false), find_field(0, true)};
}

#endif
