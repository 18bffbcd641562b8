/* Chooses the rule that best keeps threads on endpoints of their own. Pure functions. */
#ifndef MEP_SPREAD_CHOOSE_H
#define MEP_SPREAD_CHOOSE_H

#include "lib/spread/rule.h"

/* An operation that some thread has made. */
typedef struct {
    int thread;
    mep_rule_input_t address;
    int endpoint;    /* that it uses now */
    bool is_movable; /* by the rule that is being chosen */
    bool is_fresh;   /* the others only decide between rules that serve these equally */
} mep_use_t;

/* A thread's uses must be consecutive. */
typedef struct {
    const mep_use_t *of;
    size_t count;
    int endpoints, home;
    unsigned wildcards; /* that the rule must not exclude */
} mep_uses_t;

/* Each endpoint belongs to the thread that uses it most. */
typedef struct {
    uint64_t own, foreign; /* uses by that thread, and by others */
    int endpoints;
} mep_sharing_t;

/* Among the fresh uses. For a NULL `rule`, as they are now. */
mep_sharing_t mep_sharing_under(const mep_uses_t *uses, const mep_rule_t *rule);

/* Whether the gain is worth a change. */
bool mep_sharing_is_better(mep_sharing_t then, mep_sharing_t now);

/* Returns `incumbent` unless another is better. */
mep_rule_t mep_choose_rule(const mep_uses_t *uses, mep_rule_t incumbent);

#endif
