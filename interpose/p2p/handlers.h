/* The point-to-point calls. Each returns MEP_PASS if the call is for the MPI library. */
#ifndef MEP_INTERPOSE_P2P_HANDLERS_H
#define MEP_INTERPOSE_P2P_HANDLERS_H

#include "interpose/abi/host.h"

typedef int mep_send_fn(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                        MPI_Comm handle);
typedef int mep_isend_fn(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                         MPI_Comm handle, MPI_Request *request);
typedef int mep_irecv_fn(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                         MPI_Comm handle, MPI_Request *request);

mep_send_fn mep_send, mep_ssend, mep_bsend;
mep_isend_fn mep_isend, mep_issend, mep_ibsend;
mep_irecv_fn mep_irecv;
int mep_recv(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm handle,
             MPI_Status *status);

/* In persistent.c. */
mep_isend_fn mep_send_init, mep_ssend_init, mep_bsend_init;
mep_irecv_fn mep_recv_init;

/* In exchange.c. */
int mep_sendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                 int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
                 int recvtag, MPI_Comm handle, MPI_Status *status);
int mep_isendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                  int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int source, int recvtag, MPI_Comm handle, MPI_Request *request);
int mep_sendrecv_replace(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                         int source, int recvtag, MPI_Comm handle, MPI_Status *status);
int mep_isendrecv_replace(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm handle, MPI_Request *request);

/* In partitioned.c. */
int mep_psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype type, int dest,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request);
int mep_precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype type, int source,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request);
int mep_pready(int partition, MPI_Request handle);
int mep_pready_range(int first, int last, MPI_Request handle);
int mep_pready_list(int length, const int partitions[], MPI_Request handle);
int mep_parrived(MPI_Request handle, int partition, int *flag);

/* In probe.c. */
/* MPI_Recv for MPI_ANY_SOURCE on a mixed communicator, which so needs no host rule. */
int mep_recv_by_probing(void *buf, int count, MPI_Datatype type, int tag, MPI_Comm handle,
                        MPI_Status *status);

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
