/* The Python frames above a call from mpi4py. */
#ifndef MEP_INTERPOSE_PROFILE_PYTHON_H
#define MEP_INTERPOSE_PROFILE_PYTHON_H

#include "lib/report/stack.h"

/* Empty if they cannot be had. It takes the interpreter's lock, as mpi4py will after the call. */
mep_stack_t mep_python_stack(void);

#endif
