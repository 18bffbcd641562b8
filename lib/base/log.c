#include "lib/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Within PIPE_BUF, so that the lines of ranks that share a pipe never mix. */
enum { LINE_BYTES = 2048 };

static int log_rank = -1;
static int log_verbosity;
static void (*log_end_job)(void);

void mep_log_init(int rank, int verbosity, void (*end_job)(void))
{
    log_rank = rank;
    log_verbosity = verbosity;
    log_end_job = end_job;
}

static int write_tag(char *line, const char *severity)
{
    long thread = syscall(SYS_gettid);

    if (log_rank < 0)
        return snprintf(line, LINE_BYTES, "multiep: %s", severity);
    if (thread == getpid())
        return snprintf(line, LINE_BYTES, "multiep[%d]: %s", log_rank, severity);
    return snprintf(line, LINE_BYTES, "multiep[%d, tid %ld]: %s", log_rank, thread, severity);
}

MEP_PRINTF(2, 0) static void write_line(const char *severity, const char *format, va_list values)
{
    char line[LINE_BYTES];
    int saved_errno = errno;
    size_t length = (size_t)write_tag(line, severity);
    int text = vsnprintf(line + length, sizeof line - length, format, values);

    length = MEP_MIN(length + (size_t)MEP_MAX(text, 0), sizeof line - 1);
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
    errno = saved_errno;
}

#define WRITE_LINE(severity, format)          \
    do {                                      \
        va_list values;                       \
        va_start(values, format);             \
        write_line(severity, format, values); \
        va_end(values);                       \
    } while (0)

/* An abort may follow an error, and Hydra then drops what it has not yet read from our pipe. */
static void wait_until_read(void)
{
    enum { PAUSE_US = 1000, MOST_PAUSES = 500 };
    int saved_errno = errno, unread;
    struct stat file;

    if (fstat(STDERR_FILENO, &file) == 0 && S_ISFIFO(file.st_mode))
        for (int i = 0; i < MOST_PAUSES && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread;
             i++)
            usleep(PAUSE_US);
    errno = saved_errno;
}

void mep_log_error(const char *format, ...)
{
    WRITE_LINE("error: ", format);
    wait_until_read();
}

void mep_log_warning(const char *format, ...)
{
    WRITE_LINE("warning: ", format);
}

void mep_log_note(const char *format, ...)
{
    WRITE_LINE("note: ", format);
}

void mep_log_info(const char *format, ...)
{
    if (log_verbosity >= 1)
        WRITE_LINE("", format);
}

void mep_log_debug(const char *format, ...)
{
    if (log_verbosity >= 2)
        WRITE_LINE("debug: ", format);
}

void mep_fatal(const char *format, ...)
{
    WRITE_LINE("error: ", format);
    wait_until_read();
    if (log_end_job)
        log_end_job();
    _exit(EXIT_FAILURE);
}

void mep_assert_failed(const char *file, int line, const char *function, const char *condition)
{
    mep_log_error("%s:%d: assertion failed in %s: %s", file, line, function, condition);
    abort();
}
