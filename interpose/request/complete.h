/* Waits and tests on arrays, in which our requests and the MPI library's may be mixed. The "peek"
 * forms are MPI_Request_get_status_*. Each returns MEP_PASS if no request is ours. */
#ifndef MEP_INTERPOSE_REQUEST_COMPLETE_H
#define MEP_INTERPOSE_REQUEST_COMPLETE_H

#include "interpose/request/request.h"

int mep_wait_all(int count, MPI_Request requests[], MPI_Status statuses[]);
int mep_test_all(int count, MPI_Request requests[], int *flag, MPI_Status statuses[]);
int mep_peek_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[]);

int mep_wait_any(int count, MPI_Request requests[], int *index, MPI_Status *status);
int mep_test_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status);
int mep_peek_any(int count, const MPI_Request requests[], int *index, int *flag,
                 MPI_Status *status);

int mep_wait_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);
int mep_test_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);
int mep_peek_some(int count, const MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);

#endif
