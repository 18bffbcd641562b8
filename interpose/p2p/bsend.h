/* Buffered sends.
 *
 * The host has the program's buffer, for the sends that are passed to it. Ours keep their data in
 * memory of their own, and count against the buffer's size until they have left.
 */
#ifndef MEP_INTERPOSE_BSEND_H
#define MEP_INTERPOSE_BSEND_H

#include "interpose/p2p/transfer.h"

/* A buffer is known by its communicator's first context, or is the process's. */
#define MEP_BSEND_PROCESS UINT64_MAX

/* These follow the host's own call. `comm` is MPI_COMM_NULL for the process's buffer. */
void mep_bsend_attach(MPI_Comm comm, const void *buffer, MPI_Count size);
void mep_bsend_detach(MPI_Comm comm);
void mep_bsend_flush(MPI_Comm comm);

/* Replaces the host's request by one that covers our sends too. */
void mep_bsend_iflush(MPI_Comm comm, MPI_Request *request);

/* Waits for a communicator's sends, in whichever buffer they are. */
void mep_bsend_wait_for(const mep_comm_t *comm);

/* Finds the buffer for a send, and room in it. Raises MPI_ERR_BUFFER if there is none. */
int mep_bsend_find_room(uint64_t context, size_t bytes, uint64_t *buffer);

/* The send then counts as complete. */
mep_request_t *mep_bsend_start(const mep_transfer_t *transfer, uint64_t buffer);

#endif
