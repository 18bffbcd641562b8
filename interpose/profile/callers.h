/* What the stack tells of the places that call MPI. Walking it is slow. */
#ifndef MEP_INTERPOSE_PROFILE_CALLERS_H
#define MEP_INTERPOSE_PROFILE_CALLERS_H

#include <stdbool.h>

void mep_callers_open(void);

/* `caller`, unless that lies in one of the MPI library's bindings for Fortran or C++: then the
 * nearest frame above that does not. */
const void *mep_caller_in_program(const void *caller);

/* Whether the call from `caller` is made inside one from `outer`. */
bool mep_caller_is_inside(const void *caller, const void *outer);

#endif
