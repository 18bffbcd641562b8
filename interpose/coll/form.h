/* The three forms of a collective call, which share a handler. */
#ifndef MEP_INTERPOSE_COLL_FORM_H
#define MEP_INTERPOSE_COLL_FORM_H

#include "interpose/abi/host.h"

typedef enum { MEP_FORM_BLOCKING, MEP_FORM_IMMEDIATE, MEP_FORM_PERSISTENT } mep_form_kind_t;

typedef struct {
    MPI_Comm comm;
    mep_form_kind_t kind;
    MPI_Request *request;
    const char *name; /* of a call that makes a request */
} mep_form_t;

/* From the names of the blocking and the immediate call, and the last arguments of any form. */
#define MEP_FORM(blocking, immediate, ...)                                        \
    MEP_FORM_BY_COUNT(__VA_ARGS__, MEP_FORM_OF_3, MEP_FORM_OF_2, MEP_FORM_OF_1, ) \
    (blocking, immediate, __VA_ARGS__)
#define MEP_FORM_BY_COUNT(first, second, third, chosen, ...) chosen
#define MEP_FORM_OF_1(blocking, immediate, comm) \
    (&(mep_form_t){comm, MEP_FORM_BLOCKING, NULL, NULL})
#define MEP_FORM_OF_2(blocking, immediate, comm, request) \
    (&(mep_form_t){comm, MEP_FORM_IMMEDIATE, request, "MPI_" #immediate})
#define MEP_FORM_OF_3(blocking, immediate, comm, info, request) \
    (&(mep_form_t){comm, MEP_FORM_PERSISTENT, request, "MPI_" #blocking "_init"})

#endif
