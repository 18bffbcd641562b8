/* Which IP networks the hosts really share, as a pure function of every rank's addresses. */
#ifndef MEP_OFI_SELECT_SUBNET_H
#define MEP_OFI_SELECT_SUBNET_H

#include "lib/sys/address.h"

enum { MEP_HOST_ADDRESSES = 6, MEP_MAX_ROUTES = 4 };

/* How far local facts vouch for an address. */
typedef enum {
    MEP_TRUST_UNLIKELY,
    MEP_TRUST_PLAIN,
    MEP_TRUST_DEFAULT_ROUTE,
    MEP_TRUST_LAUNCHER_ROUTE,
    MEP_TRUST_DUPLICATE /* none at all: another host has the same address */
} mep_trust_t;

typedef struct {
    mep_address_t address; /* none in an unused slot */
    uint8_t trust;
    uint32_t megabits;
} mep_candidate_t;

typedef struct {
    uint64_t host; /* equal for ranks that have the same interfaces */
    mep_candidate_t of[MEP_HOST_ADDRESSES];
} mep_candidates_t;

/* One way to connect all hosts. */
typedef struct {
    mep_address_t subnet; /* none: each host uses its most trusted address, through routers */
    uint8_t trust;        /* the lowest of any host */
    uint32_t megabits;    /* likewise */
} mep_subnet_route_t;

/* Keeps `candidate` if it is among the best. */
void mep_candidates_add(mep_candidates_t *mine, mep_candidate_t candidate);

/* Marks duplicates in `all`, and gives the routes to try, best first. Returns how many. */
size_t mep_routes_plan(mep_candidates_t *all, size_t ranks,
                       mep_subnet_route_t routes[MEP_MAX_ROUTES]);

/* Whether a rank with the addresses `mine` uses `address` on `route`. */
bool mep_route_uses(const mep_subnet_route_t *route, const mep_candidates_t *mine,
                    const mep_address_t *address);

/* Whether `other` is as good as `best`, so that endpoints gain by being spread over both. */
bool mep_route_is_rail(const mep_subnet_route_t *best, const mep_subnet_route_t *other);

#endif
