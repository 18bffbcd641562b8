/* Shows that multiep is at work, or says why it is not. */
#ifndef MEP_INTERPOSE_INIT_SUMMARY_H
#define MEP_INTERPOSE_INIT_SUMMARY_H

void mep_summary_at_start(void);

#endif
