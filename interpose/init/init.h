/* Start-up, and the shutdown that it arranges inside the MPI library's MPI_Finalize. */
#ifndef MEP_INTERPOSE_INIT_INIT_H
#define MEP_INTERPOSE_INIT_INIT_H

int mep_init(int *argc, char ***argv);
int mep_init_thread(int *argc, char ***argv, int required, int *provided);
int mep_finalize(void);

/* Under MULTIEP_OFF there is no start-up. This learns the little that multiep.h needs. */
void mep_init_while_off(void);

#endif
