/* Passes a file descriptor to another process through an abstract Unix socket. */
#ifndef MEP_SHM_FD_PASSING_H
#define MEP_SHM_FD_PASSING_H

#include <stdint.h>

/* None of these blocks. Failure is -1; a send that fails shows as a receive that does, with
 * errno. */
int mep_fd_listen(uint64_t name);
void mep_fd_send(uint64_t name, int file);
int mep_fd_receive(int listener);

#endif
