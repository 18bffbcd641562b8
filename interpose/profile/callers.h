/* What the stack tells of the places that call MPI. Walking it is slow. */
#ifndef MEP_INTERPOSE_PROFILE_CALLERS_H
#define MEP_INTERPOSE_PROFILE_CALLERS_H

#include "lib/report/stack.h"

void mep_callers_open(void);

/* From `caller` up, less the MPI library's bindings for Fortran and C++. */
mep_stack_t mep_caller_stack(const void *caller);

/* Whether the native frames above it would say nothing. */
bool mep_caller_is_mpi4py(const void *caller);

/* Whether the call from `caller` is made inside one from `outer`. */
bool mep_caller_is_inside(const void *caller, const void *outer);

#endif
