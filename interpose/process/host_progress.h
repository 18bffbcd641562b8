/* Keeps both libraries moving while a thread waits in one of them.
 *
 * Our waiters call the MPI library's progress. In turn that polls the calling thread's endpoints,
 * if it takes a hook: Open MPI does, and MPICH from 4.3 on. For the others see
 * lib/endpoint/linger.h.
 */
#ifndef MEP_INTERPOSE_PROCESS_HOST_PROGRESS_H
#define MEP_INTERPOSE_PROCESS_HOST_PROGRESS_H

/* Gives the engine its callbacks. */
void mep_host_progress_open(void);

void mep_host_progress_add_hook(void);

/* Call this before the MPI library's MPI_Finalize, which in MPICH waits for all hooks to end. */
void mep_host_progress_remove_hook(void);

#endif
