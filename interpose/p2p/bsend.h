/* Buffered sends.
 *
 * The MPI library has the program's buffer, for the sends that are passed to it. Ours keep their
 * data in memory of their own, and count against the buffer's size until they have left. */
#ifndef MEP_INTERPOSE_BSEND_H
#define MEP_INTERPOSE_BSEND_H

#include "interpose/p2p/transfer.h"

/* A buffer is known by its communicator's first context, or is the process's. */
#define MEP_BSEND_PROCESS UINT64_MAX

/* These follow the MPI library's own call. `comm` is MPI_COMM_NULL for the process's buffer. */
int mep_comm_attach_buffer(MPI_Comm comm, const void *buffer, MPI_Count size);
int mep_comm_detach_buffer(MPI_Comm comm, const void *buffer, const void *size);
int mep_comm_flush_buffer(MPI_Comm comm);

/* Replaces the MPI library's request by one that covers our sends too. */
int mep_comm_iflush_buffer(MPI_Comm comm, MPI_Request *request);

#define mep_buffer_attach(buffer, size) mep_comm_attach_buffer(MPI_COMM_NULL, buffer, size)
#define mep_buffer_detach(buffer, size) mep_comm_detach_buffer(MPI_COMM_NULL, buffer, size)
#define mep_buffer_flush() mep_comm_flush_buffer(MPI_COMM_NULL)
#define mep_buffer_iflush(request) mep_comm_iflush_buffer(MPI_COMM_NULL, request)

/* Waits for a communicator's sends, in whichever buffer they are. */
void mep_bsend_wait_for(const mep_comm_t *comm);

/* Finds the buffer for a send, and room in it. Raises MPI_ERR_BUFFER if there is none. */
int mep_bsend_find_room(uint64_t context, size_t bytes, uint64_t *buffer);

/* The send then counts as complete. */
mep_request_t *mep_bsend_start(const mep_transfer_t *transfer, uint64_t buffer);

#endif
