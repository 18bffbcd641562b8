/* Finds the threads that stand still in MPI, and says what they wait for. For the watchdog. */
#ifndef MEP_INTERPOSE_WATCHDOG_STALL_H
#define MEP_INTERPOSE_WATCHDOG_STALL_H

#include "lib/base/compiler.h"

/* `passed` since the last look. Returns the longest standstill that has not been explained. */
uint64_t mep_stall_look(uint64_t passed);

/* This rank's lines, as a string that is empty if it is outside MPI. Returns the bytes written. */
size_t mep_stall_describe(char *buffer, size_t room);

/* Prints the node's answers from the mailbox. */
void mep_stall_explain(uint64_t still_for);

#endif
