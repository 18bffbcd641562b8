/* Probes, and the receives of matched probes. Each returns MEP_PASS if the call is for the MPI
 * library. */
#ifndef MEP_INTERPOSE_PROBE_H
#define MEP_INTERPOSE_PROBE_H

#include "interpose/abi/host.h"

int mep_probe(int source, int tag, MPI_Comm handle, MPI_Status *status);
int mep_iprobe(int source, int tag, MPI_Comm handle, int *flag, MPI_Status *status);
int mep_mprobe(int source, int tag, MPI_Comm handle, MPI_Message *message, MPI_Status *status);
int mep_improbe(int source, int tag, MPI_Comm handle, int *flag, MPI_Message *message,
                MPI_Status *status);
int mep_mrecv(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
              MPI_Status *status);
int mep_imrecv(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
               MPI_Request *request);

#endif
