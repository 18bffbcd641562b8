/* Passes a file descriptor to another process through an abstract Unix socket. */
#ifndef MEP_SHM_FD_PASSING_H
#define MEP_SHM_FD_PASSING_H

#include <stdint.h>

/* None of these blocks. Those with a result return -1 on failure, and mep_fd_receive() sets errno.
 * A failed send is left for the receiver to report. */
int mep_fd_listen(uint64_t name);
void mep_fd_send(uint64_t name, int file);
int mep_fd_receive(int listener);

#endif
