/* Whether the job's limits leave room for multiep. If not, it steps aside with one note. */
#ifndef MEP_INTERPOSE_INIT_ROOM_H
#define MEP_INTERPOSE_INIT_ROOM_H

/* Collective, once the job is agreed on, and before anything is opened. */
void mep_room_check_threads_and_files(void);

/* Collective, once the engine is open, and has taken at most `wanted` endpoints. */
void mep_room_check_addresses(int wanted);

#endif
