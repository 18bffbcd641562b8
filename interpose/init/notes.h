/* What every job is told at its end, with or without a report: that multiep was of no use, and why.
 */
#ifndef MEP_INTERPOSE_INIT_NOTES_H
#define MEP_INTERPOSE_INIT_NOTES_H

/* Collective. */
void mep_notes_at_exit(void);

#endif
