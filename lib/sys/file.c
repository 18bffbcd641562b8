#include "lib/sys/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_PATH(path, format)                      \
    do {                                               \
        va_list values;                                \
        va_start(values, format);                      \
        vsnprintf(path, sizeof(path), format, values); \
        va_end(values);                                \
    } while (0)

static size_t read_path(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    size_t length = 0;
    ssize_t bytes;

    if (file >= 0) {
        /* Unlike read, pread takes nothing from a pipe or a terminal that the path may name. */
        while ((bytes = pread(file, text + length, size - 1 - length, (off_t)length)) > 0)
            length += (size_t)bytes;
        close(file);
    }
    text[length] = '\0';
    return length;
}

size_t mep_file_read(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];

    FORMAT_PATH(path, path_format);
    return read_path(path, text, size);
}

const char *mep_file_field(const char *text, const char *key)
{
    for (size_t length = strlen(key); *text; text += strcspn(text, "\n")) {
        text += strspn(text, " \t\n");
        if (strncmp(text, key, length) == 0 && strchr(" \t:=", text[length]))
            return text + length + strspn(text + length, " \t:=");
    }
    return "";
}

mep_line_t mep_file_line(const char *path_format, ...)
{
    char path[PATH_MAX];
    mep_line_t line;

    FORMAT_PATH(path, path_format);
    read_path(path, line.text, sizeof line.text);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}

pid_t mep_file_parent_of(pid_t process)
{
    char status[1024];

    mep_file_read(status, sizeof status, "/proc/%d/status", process);
    return (pid_t)strtol(mep_file_field(status, "PPid"), NULL, 10);
}

mep_line_t mep_file_target(const char *path_format, ...)
{
    char path[PATH_MAX];
    char target[PATH_MAX] = "";
    mep_line_t line = {""};

    FORMAT_PATH(path, path_format);
    if (readlink(path, target, sizeof target - 1) > 0)
        snprintf(line.text, sizeof line.text, "%.255s", basename(target));
    return line;
}

bool mep_file_exists(const char *path_format, ...)
{
    char path[PATH_MAX];

    FORMAT_PATH(path, path_format);
    return access(path, F_OK) == 0;
}

void mep_file_each(const char *folder, void (*visit)(const char *name, void *context),
                   void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            visit(entries[i]->d_name, context);
        free(entries[i]);
    }
    free((void *)entries);
}
