/* Passes a file descriptor to another process through an abstract Unix socket. */
#ifndef MEP_SHM_FD_PASSING_H
#define MEP_SHM_FD_PASSING_H

#include <stdbool.h>
#include <stdint.h>

/* None of these blocks. On failure they set errno, and return -1 or false. */
int mep_fd_listen(uint64_t name);
bool mep_fd_send(uint64_t name, int file);
int mep_fd_receive(int listener);

#endif
