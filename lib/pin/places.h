/* Tells the next program's OpenMP runtime where its threads go. */
#ifndef MEP_PIN_PLACES_H
#define MEP_PIN_PLACES_H

#include "lib/pin/decide.h"

/* Sets OMP_PLACES and OMP_PROC_BIND, and unsets the variables that would override them. */
void mep_places_export(const mep_decision_t *decision);

/* In the program: unsets the variables that were set above, so that no child inherits them. An
 * OpenMP runtime that is loaded later leaves its threads floating. */
void mep_places_withdraw(void);

#endif
