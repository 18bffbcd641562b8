/* Pinning's part in the start and the end of a job. */
#ifndef MEP_INTERPOSE_INIT_PINNING_H
#define MEP_INTERPOSE_INIT_PINNING_H

void mep_pinning_at_start(void);

/* Collective. */
void mep_pinning_at_exit(void);

#endif
