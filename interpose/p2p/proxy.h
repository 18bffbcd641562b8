/* Sends and receives of a mixed communicator that the MPI library performs, under a request of
 * ours.
 *
 * A call with a named far peer is simply passed. Proxies are for the rest: the far half of an
 * exchange, and all near traffic under the host rule. The MPI library matches and moves them by
 * itself, and whoever waits or tests learns that they have ended.
 */
#ifndef MEP_INTERPOSE_P2P_PROXY_H
#define MEP_INTERPOSE_P2P_PROXY_H

/* Gives the spreader and the engine their ways into the MPI library. */
void mep_proxies_open(void);

/* Leaves those that nobody waits for to the MPI library. */
void mep_proxies_close(void);

#endif
