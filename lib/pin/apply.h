/* Puts this rank where its plan says, and tells the user if that cannot be done. */
#ifndef MEP_PIN_APPLY_H
#define MEP_PIN_APPLY_H

#include "lib/base/settings.h"
#include "lib/sys/launch.h"

/* What the launcher passes on to the library. */
#define MEP_PIN_SUMMARY "MULTIEP_INTERNAL_PIN"
#define MEP_PIN_WARNED "MULTIEP_INTERNAL_PIN_WARNED"
#define MEP_PIN_BACKGROUND "MULTIEP_INTERNAL_PIN_BACKGROUND"
#define MEP_PIN_MAIN_THREAD "MULTIEP_INTERNAL_PIN_MAIN_THREAD"
#define MEP_PIN_NIC "MULTIEP_INTERNAL_PIN_NIC"

/* For the launcher: sets the mask and OpenMP's variables, which the runtimes read as they load.
 * `skip_reason` is the caller's reason for auto to do nothing, or NULL. False, with `error`, if
 * the job must end. */
bool mep_pin_before_exec(const mep_settings_t *settings, const mep_launch_t *job,
                         const char *skip_reason, mep_setting_message_t *error);

/* For MPI_Init, before the MPI library's. Without the launcher, does what can still be done. */
bool mep_pin_in_process(const mep_settings_t *settings, mep_setting_message_t *error);

/* One line on what was done, for the start-up summary and the report. */
const char *mep_pin_summary(void);

#endif
