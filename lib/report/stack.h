/* The few frames above an MPI call, which tell two callers of one wrapper apart. */
#ifndef MEP_REPORT_STACK_H
#define MEP_REPORT_STACK_H

#include "lib/base/compiler.h"

enum { MEP_STACK_FRAMES = 6 };

/* A line of an interpreted program. It is never freed. */
typedef struct {
    char function[128], file[256];
    int line;
} mep_script_frame_t;

/* The innermost frame first. */
typedef struct {
    int count;
    bool is_script;
    const void *frames[MEP_STACK_FRAMES];     /* return addresses, or mep_script_frame_t */
    const uintptr_t *slots[MEP_STACK_FRAMES]; /* where the thread's stack had each, or NULL */
} mep_stack_t;

/* On aarch64 the top bits of a saved return address may hold a signature. */
#define MEP_STACK_SLOT_HOLDS(slot, frame) ((*(slot) ^ (uintptr_t)(frame)) << 16 == 0)

/* A few loads in place of a walk. It is only for the same thread, at the same depth of its stack.
 */
MEP_INLINE bool mep_stack_is_current(const mep_stack_t *stack)
{
    for (int i = 0; i < stack->count; i++)
        if (stack->slots[i] && !MEP_STACK_SLOT_HOLDS(stack->slots[i], stack->frames[i]))
            return false;
    return true;
}

#endif
