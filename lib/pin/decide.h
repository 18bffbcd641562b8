/* Works out one rank's placement from what it can see of its job and node. Changes nothing. */
#ifndef MEP_PIN_DECIDE_H
#define MEP_PIN_DECIDE_H

#include "lib/pin/gpus.h"
#include "lib/pin/plan.h"
#include "lib/sys/daemon.h"

typedef struct {
    /* Set by the caller. */
    mep_launch_t job;
    mep_cpus_t own;          /* the mask that the rank started with */
    int default_threads;     /* without OMP_NUM_THREADS; 0 for as many as fit */
    const char *skip_reason; /* why auto leaves the masks alone, or NULL; also a result */

    mep_daemon_t daemon;
    mep_topology_t topology;
    mep_gpus_t gpus;
    mep_plan_t plan;
    mep_placement_t *placement; /* this rank's; NULL if there is nothing to do */
    bool pins;                  /* false if the placement only says which GPU to take */
    bool pins_threads;          /* false if only the rank as a whole is placed */
    bool defers_main_thread;    /* it keeps the whole share until OpenMP starts a team */
    bool widens;                /* the placement replaces Open MPI's default binding */
    bool nested;                /* OMP_NUM_THREADS has several levels */
} mep_decision_t;

/* False, with `error`, if what the settings ask for cannot be done. */
bool mep_decision_make(mep_decision_t *decision, const mep_settings_t *settings,
                       mep_setting_message_t *error);
void mep_decision_free(mep_decision_t *decision);

/* The threads that OMP_NUM_THREADS asks for over all its levels, or 0. */
int mep_decision_asked_threads(void);

/* The variable with which the user has OpenMP bind its threads to places of their own, or NULL. */
const char *mep_decision_openmp_places(void);

/* Whether OMP_PROC_BIND is set, to anything but false. */
bool mep_decision_openmp_binds(void);

/* The policy to plan by: under OMP_PROC_BIND, auto lets no thread float. */
mep_pin_t mep_decision_policy(const mep_settings_t *settings);

#endif
