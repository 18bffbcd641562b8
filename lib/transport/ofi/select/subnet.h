/* Which IP networks the nodes really share, as a pure function of every rank's addresses. */
#ifndef MEP_OFI_SELECT_SUBNET_H
#define MEP_OFI_SELECT_SUBNET_H

#include "lib/sys/address.h"

enum { MEP_NODE_ADDRESSES = 6, MEP_MAX_ROUTES = 4 };

/* How likely an address is to reach the other nodes, judged by this node alone. */
typedef enum {
    MEP_TRUST_UNLIKELY,
    MEP_TRUST_PLAIN,
    MEP_TRUST_DEFAULT_ROUTE,
    MEP_TRUST_LAUNCHER_ROUTE,
    MEP_TRUST_DUPLICATE /* unusable: another node has the same address */
} mep_trust_t;

typedef struct {
    mep_address_t address; /* none in an unused slot */
    uint8_t trust;
    uint32_t megabits;
} mep_candidate_t;

typedef struct {
    uint64_t node; /* equal for ranks that have the same interfaces */
    mep_candidate_t of[MEP_NODE_ADDRESSES];
} mep_candidates_t;

/* One way to connect all nodes. */
typedef struct {
    mep_address_t subnet; /* none: each node uses its most trusted address, through routers */
    uint8_t trust;        /* the lowest of any node */
    uint32_t megabits;    /* likewise */
} mep_subnet_route_t;

/* Keeps `candidate` if it is among the best. */
void mep_candidates_add(mep_candidates_t *mine, mep_candidate_t candidate);

/* Marks duplicates in `all`, and gives the routes to try, best first. Returns how many. */
size_t mep_subnet_plan_routes(mep_candidates_t *all, size_t ranks,
                              mep_subnet_route_t routes[MEP_MAX_ROUTES]);

/* Whether a rank with the addresses `mine` uses `address` on `route`. */
bool mep_subnet_route_uses(const mep_subnet_route_t *route, const mep_candidates_t *mine,
                           const mep_address_t *address);

/* Whether `other` is as good as `best`, so that endpoints gain by being spread over both. */
bool mep_subnet_route_is_rail(const mep_subnet_route_t *best, const mep_subnet_route_t *other);

#endif
