/* Tells the user about a communicator. It never calls the MPI library, which may be stuck. */
#ifndef MEP_INTERPOSE_COMM_EXPLAIN_H
#define MEP_INTERPOSE_COMM_EXPLAIN_H

#include "interpose/comm/comm.h"
#include "lib/sys/words.h"

/* After MPI_Comm_set_name. */
int mep_comm_set_name(MPI_Comm handle, const char *name);

/* What to call it in a message. Another thread may be freeing it. */
mep_words_t mep_comm_label(MPI_Comm handle);

/* The same with the table's lock. `comm` is the handle's record, or NULL. */
mep_words_t mep_comm_label_locked(MPI_Comm handle, const mep_comm_t *comm);

/* For any path but MEP_COMM_CARRIED. */
const char *mep_comm_why_passed(mep_comm_path_t path);

/* Under MULTIEP_VERBOSE=2, the first member says which path the communicator has, and why. */
void mep_comm_explain(const mep_comm_t *comm);

#endif
