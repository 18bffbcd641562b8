/* The ranks settle on one configuration. Every outcome, errors included, is the same on all. */
#ifndef MEP_INTERPOSE_INIT_AGREE_H
#define MEP_INTERPOSE_INIT_AGREE_H

#include "lib/base/settings.h"

/* Ends the job unless every rank runs this same multiep. Comes before any other exchange. */
void mep_agree_on_presence(void);

/* Fills in mep_job, and returns the number of endpoints. `bad_setting` may be NULL. */
int mep_agree_on_job(const mep_setting_message_t *bad_setting);

#endif
