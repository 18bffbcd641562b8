/* What a job is told at its start and its end: what multiep did, or why it was of no use. */
#ifndef MEP_INTERPOSE_INIT_SUMMARY_H
#define MEP_INTERPOSE_INIT_SUMMARY_H

void mep_summary_at_start(void);

/* Collective. */
void mep_summary_at_exit(void);

#endif
