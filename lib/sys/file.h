/* Small files of /proc and /sys. */
#ifndef MEP_SYS_FILE_H
#define MEP_SYS_FILE_H

#include <sys/types.h>

#include "lib/base/compiler.h"

typedef struct {
    char text[256];
} mep_line_t;

/* Reads as much of the file as fits, and ends it with a NUL. Returns the bytes read: 0 if there is
 * no such file. */
size_t mep_file_read(char *text, size_t size, const char *path_format, ...) MEP_PRINTF(3, 4);

/* What follows `key` and any blanks, : or =, on the first line that starts with it; else "". */
const char *mep_file_field(const char *text, const char *key);

/* The first line of a file, without its newline; empty if it cannot be read. */
mep_line_t mep_file_line(const char *path_format, ...) MEP_PRINTF(1, 2);

/* 0 if the process is gone, or its parent is outside this container. */
pid_t mep_file_parent_of(pid_t process);

/* The last part of a symbolic link's target; empty if it is no link. */
mep_line_t mep_file_target(const char *path_format, ...) MEP_PRINTF(1, 2);

bool mep_file_exists(const char *path_format, ...) MEP_PRINTF(1, 2);

/* Calls `visit` with each name in a folder that does not start with a dot, in sorted order. */
void mep_file_each(const char *folder, void (*visit)(const char *name, void *context),
                   void *context);

#endif
