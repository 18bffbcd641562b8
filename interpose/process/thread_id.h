/* The number of the calling thread, for the thread mapping. */
#ifndef MEP_INTERPOSE_PROCESS_THREAD_ID_H
#define MEP_INTERPOSE_PROCESS_THREAD_ID_H

/* Finds the program's OpenMP runtime, if it has one. We link none. */
void mep_thread_id_init(void);

/* The number that it was given, else that in the outermost OpenMP team; 0 outside of any. */
int mep_thread_id(void);

/* A negative `id` takes the given number back. */
void mep_thread_id_set(int id);

/* How many threads a team will have, unless the program asks for more. */
int mep_thread_id_limit(void);

#endif
