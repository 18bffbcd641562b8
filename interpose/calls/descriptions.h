/* The words with which a row of calls.def describes its call. Each sets fields of a mep_call_t,
 * inside the wrapper, so the compiler drops whatever a call does not need. */
#ifndef MEP_INTERPOSE_CALLS_DESCRIPTIONS_H
#define MEP_INTERPOSE_CALLS_DESCRIPTIONS_H

#include "interpose/profile/call.h"

/* Every row has one of these: how the call relates to time. */
#define BLOCKS .effect = MEP_BLOCKS
#define LOCAL BLOCKS, .is_local = true /* it never waits for another rank */
#define TESTS .effect = MEP_TESTS
#define STARTS .effect = MEP_STARTS
#define MAKES_REQUEST(request) .effect = MEP_MAKES_REQUEST, .made_request = (request)
#define MAKES_PERSISTENT(request) MAKES_REQUEST(request), .is_persistent = true

/* The communicator. Unless the wrapper is AFTER, the MPI library gets the caller's shadow of it. */
#define ON(handle) .peers.comm = (handle), .comm_argument = &(handle)

#define TO(rank, number) .peers.sends = true, .peers.dest = (rank), .peers.send_tag = (number)
#define FROM(rank, number) .peers.receives = true, .peers.source = (rank), .peers.tag = (number)
#define FROM_MATCHED_PROBE .receives_matched = true

/* A message, rather than a probe or a partition. Of the send, if the call has both halves. */
#define DATA(number, datatype) .has_data = true, .count = (number), .type = (datatype)
#define AND_RECEIVES(number, datatype) .receive_count = (number), .receive_type = (datatype)
#define STATUS(pointer) .status = (pointer)
#define REQUESTS(number, array) \
    .takes_requests = true, .request_count = (number), .requests = (array)

/* Calls that multiep never carries. */
#define RMA .topic = MEP_TOPIC_RMA
#define IO .topic = MEP_TOPIC_IO
#define COLLECTIVE_IO .topic = MEP_TOPIC_COLLECTIVE_IO

/* These leave the MPI library with work that no request stands for. */
#define BUFFERED .is_buffered = true
#define OPENS(objects) .objects = 1
#define CLOSES(objects) .objects = -1

/* A collective. All but the first say who waits for whom, which the report needs. */
#define COLLECTIVE .is_collective = true
#define BARRIER COLLECTIVE, .pattern = MEP_PATTERN_BARRIER, .root = -1, .synchronises = true
#define ALL_TO_ALL COLLECTIVE, .pattern = MEP_PATTERN_ALL_TO_ALL, .root = -1
#define TO_ROOT(rank) COLLECTIVE, .pattern = MEP_PATTERN_TO_ROOT, .root = (rank)
#define FROM_ROOT(rank) COLLECTIVE, .pattern = MEP_PATTERN_FROM_ROOT, .root = (rank)

/* No member leaves before all have entered; or a send ends only once it is matched. */
#define SYNCHRONISES .synchronises = true

#define MAKES_COMM(pointer) .made_comm = (pointer)
#define HINTS(info) .hints = &(info)
#define FREES_COMM(pointer) .freed_comm = (pointer)

#endif
