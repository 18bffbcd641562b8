/* Where this rank runs: its whole mask, and the NICs near it. OpenMP narrows each of its threads to
 * one core, so the threads and processes that those start are given the whole mask again. */
#ifndef MEP_PIN_RANK_H
#define MEP_PIN_RANK_H

#include "lib/base/cpus.h"

/* The mask that the process started with, before any library could narrow it. */
const mep_cpus_t *mep_rank_cpus(void);

/* Gives the rank another mask, and with it each thread that still has the old one. */
void mep_rank_move(const mep_cpus_t *cpus);

/* Whether an OpenMP runtime is loaded. It is not started by the question. */
bool mep_rank_has_openmp(void);

/* Before the caller starts a thread that runs `routine`. If that is OpenMP's first team, pins the
 * main thread, which the launcher may have left on the whole mask. */
void mep_rank_note_new_thread(const void *routine);

/* Until this is called, mep_rank_widen acts only under the launcher. */
void mep_rank_enable_widening(bool enabled);

/* Around a call that starts a thread or process: if OpenMP has narrowed the caller, widens it and
 * returns true, and `narrow` is the mask to go back to. */
bool mep_rank_widen(mep_cpus_t *narrow);

/* The background thread calls this first. It gets a spare core, or else the rank's whole mask. */
void mep_rank_place_background(void);

/* Calls `visit` for each thread of the process. */
void mep_rank_each_thread(void (*visit)(pid_t thread, void *context), void *context);

enum { MEP_NIC_PLANNED, MEP_NIC_LOCAL, MEP_NIC_FAR };

/* Less is nearer: the NIC beside this rank's GPU, one local to the calling thread's CPUs, or any
 * other. `pci_address` is as in 0000:3b:00.0. */
int mep_rank_nic_distance(const char *pci_address);

#endif
