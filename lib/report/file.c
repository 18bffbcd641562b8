
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/report/print.h"

static bool is_stderr(const char *path)
{
    return strcmp(path, "-") == 0;
}

static void put_word(FILE *text, const char *word)
{
    for (; *word; word++)
        fputc(*word == '/' ? '_' : *word, text);
}

static void put_job_id(FILE *text)
{
    /* Some systems give the members of an array one id, and an index. */
    static const char *const variables[][2] = {
        {"SLURM_JOB_ID"}, {"PBS_JOBID"},        {"LSB_JOBID", "LSB_JOBINDEX"},
        {"FLUX_JOB_ID"},  {"AWS_BATCH_JOB_ID"}, {"JOB_ID", "SGE_TASK_ID"}};

    for (size_t i = 0; i < MEP_COUNT_OF(variables); i++) {
        const char *id = getenv(variables[i][0]);
        const char *index = variables[i][1] ? getenv(variables[i][1]) : NULL;

        if (!id || !*id)
            continue;
        put_word(text, id);
        if (index && strtol(index, NULL, 10) > 0)
            fprintf(text, "_%ld", strtol(index, NULL, 10));
        return;
    }
    fprintf(text, "%d", getpid());
}

/* Absolute, since the program may change its directory. */
static bool expand(mep_report_path_t *path, const char *pattern)
{
    char directory[PATH_MAX], *whole = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&whole, &length);

    if (!text)
        return false;
    if (*pattern != '/' && getcwd(directory, sizeof directory))
        fprintf(text, "%s/", directory);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("jp%", at[1]))
            fputc(*at, text);
        else if (*++at == 'j')
            put_job_id(text);
        else if (*at == 'p')
            fprintf(text, "%d", getpid());
        else
            fputc('%', text);
    }

    bool fits = fclose(text) == 0 && length < sizeof path->text;
    if (fits)
        memcpy(path->text, whole, length + 1);
    free(whole);
    errno = ENAMETOOLONG;
    return fits;
}

/* A file that is written under another name, and then takes the place of its target. */
typedef struct {
    char target[PATH_MAX];
    char name[PATH_MAX + 32]; /* empty for a pipe or a device, which is written directly */
} temp_file_t;

/* False, with errno, if the path is sure to fail. */
static bool name_temp_file(temp_file_t *temp, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (!exists && errno != ENOENT)
        return false;
    errno = EISDIR;
    if (exists && (S_ISDIR(status.st_mode) || access(path, W_OK) != 0))
        return false;
    if (!realpath(path, temp->target))
        snprintf(temp->target, sizeof temp->target, "%s", path);

    const char *slash = strrchr(temp->target, '/');
    *temp->name = '\0';
    if (!exists || S_ISREG(status.st_mode))
        snprintf(temp->name, sizeof temp->name, "%.*s.multiep-%016" PRIx64,
                 slash ? (int)(slash + 1 - temp->target) : 0, temp->target, mep_random());
    return true;
}

static FILE *open_temp_file(const temp_file_t *temp)
{
    struct stat old;
    FILE *file = *temp->name ? fopen(temp->name, "wxe") : fopen(temp->target, "we");

    if (file && *temp->name && stat(temp->target, &old) == 0)
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    return file;
}

/* Closes the file and renames it to its target, or without `publish` removes it. Keeps errno. */
static bool close_temp_file(const temp_file_t *temp, FILE *file, bool publish)
{
    bool written = fflush(file) == 0 && !ferror(file) && (!publish || fsync(fileno(file)) == 0);

    written = fclose(file) == 0 && written;
    if (written && publish && rename(temp->name, temp->target) == 0)
        return true;

    int error = errno;
    unlink(temp->name);
    errno = error;
    return written && !publish;
}

static bool can_write(const char *path)
{
    temp_file_t temp;

    if (!name_temp_file(&temp, path))
        return false;
    if (!*temp.name)
        return true;

    /* An empty file fits even on a full disk. */
    FILE *file = open_temp_file(&temp);
    return file && (fputc('\n', file), close_temp_file(&temp, file, false));
}

bool mep_report_path_prepare(mep_report_path_t *path, const char *pattern)
{
    *path = (mep_report_path_t){"-"};
    if (is_stderr(pattern) || (expand(path, pattern) && can_write(path->text)))
        return true;
    mep_log_error("cannot write the report %s (%s); name a file in a directory that exists and can "
                  "be written, or give MULTIEP_REPORT=- for stderr",
                  is_stderr(path->text) ? pattern : path->text, strerror(errno));
    return false;
}

mep_report_path_t mep_report_path_marked(const mep_report_path_t *path, const char *word)
{
    mep_report_path_t marked = *path;
    const char *extension = strrchr(path->text, '.');

    if (extension && strlen(path->text) + strlen(word) + 1 < sizeof marked.text)
        sprintf(marked.text + (extension - path->text), ".%s%s", word, extension);
    return marked;
}

static void print(FILE *file, const mep_report_t *report, const char *path)
{
    const char *extension = strrchr(path, '.');

    if (extension && strcasecmp(extension, ".json") == 0)
        mep_report_print_json(file, report);
    else if (extension && strcasecmp(extension, ".html") == 0)
        mep_report_print_html(file, report);
    else
        mep_report_print_text(file, report);
}

/* Through a stream of our own: the program's has no buffer, and another thread may hold it. */
static void print_on_stderr(const mep_report_t *report, const char *path)
{
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "w");

    print(file ? file : stderr, report, path);
    if (file)
        fclose(file);
    else if (copy >= 0)
        close(copy);
}

static bool write_file(const mep_report_t *report, const char *path)
{
    temp_file_t temp;
    FILE *file = name_temp_file(&temp, path) ? open_temp_file(&temp) : NULL;

    if (!file)
        return false;
    print(file, report, path);
    if (*temp.name)
        return close_temp_file(&temp, file, true);

    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

bool mep_report_save(const mep_report_t *report, const mep_report_path_t *path)
{
    if (!is_stderr(path->text) && write_file(report, path->text))
        return true;
    if (!is_stderr(path->text))
        mep_log_error("cannot write the report %s (%s); here it is", path->text, strerror(errno));
    print_on_stderr(report, path->text);
    return is_stderr(path->text);
}
