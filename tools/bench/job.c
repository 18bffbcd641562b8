#include "tools/bench/job.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "tools/bench/command.h"
#include "tools/common/command.h"

enum { POLL_MS = 50, GRACE_SECONDS = 5, LINE_BYTES = 1024, REMEMBERED_BYTES = 8192 };

typedef struct {
    mep_bench_plan_t *plan;
    mep_series_t *series;
    mep_variant_t variant;
    pid_t launcher;
    int output; /* its stdout and stderr; -1 once they end */
    int results;
    uint64_t deadline;
    const char *failure;
    char line[LINE_BYTES];
    size_t length;
} job_t;

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    interrupted = number;
}

void mep_bench_catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    for (size_t i = 0; i < MEP_COUNT_OF(signals); i++)
        if (signal(signals[i], note_signal) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

/* Every job repeats its warnings, so each line is shown once. */
static void forward_line(const char *line)
{
    static char shown[REMEMBERED_BYTES] = "\n";
    char whole[LINE_BYTES + 2];

    snprintf(whole, sizeof whole, "\n%s\n", line);
    if (!*line || strstr(shown, whole))
        return;
    fputs(whole + 1, stderr);
    snprintf(shown + strlen(shown), sizeof shown - strlen(shown), "%s", whole + 1);
}

static void parse_description(job_t *job, const char *text)
{
    char *out = job->plan->library, *name;

    job->series->nodes = (int)strtol(text, &name, 10);
    /* The version has tabs and runs of spaces. */
    for (const char *word; (word = strsep(&name, " \t"));) {
        size_t room = sizeof job->plan->library - (size_t)(out - job->plan->library);

        if (*word && strlen(word) + 1 < room)
            out += sprintf(out, "%s%s", out == job->plan->library ? "" : " ", word);
    }
}

static void add_sample(mep_samples_t *samples, double figure)
{
    samples->values[samples->count++] = figure;
}

static void parse_result(job_t *job, const char *text)
{
    char *transport;
    double figure = strtod(text, &transport);

    transport += *transport == ' ';

    int length = (int)strcspn(transport, " ");
    double in_turns = strtod(transport + length, NULL);
    bool loaded = strncmp(transport, "plain", strlen("plain")) != 0;

    if (job->results == job->series->case_count || !isfinite(figure) || figure <= 0 || !length) {
        job->failure = "its output is garbled; the launcher must start one job";
        /* Later figures could land on the wrong cases. */
        job->results = job->series->case_count;
        return;
    }
    if (loaded != (job->variant == MEP_VARIANT_MULTIEP)) {
        job->failure = loaded ? "multiep was loaded in a baseline; take it out of LD_PRELOAD"
                              : "multiep was not loaded";
        return;
    }

    mep_case_t *measured = &job->series->cases[job->results++];
    add_sample(&measured->samples[job->variant], figure);
    if (loaded && isfinite(in_turns) && in_turns > 0)
        add_sample(&measured->samples[MEP_VARIANT_TURNS], in_turns);
    if (loaded)
        snprintf(job->series->transport, sizeof job->series->transport, "%.*s", length, transport);
}

static void extend_deadline(job_t *job)
{
    double seconds = job->plan->timeout + 3 * job->plan->seconds;

    job->deadline = mep_clock_now() + (uint64_t)(seconds * (double)MEP_SECOND);
}

/* A launcher may put the rank before each line. */
static void parse_line(job_t *job, const char *line)
{
    static const char description[] = MEP_BENCH_PREFIX "job ",
                      result[] = MEP_BENCH_PREFIX "result ";
    const char *found;

    if ((found = strstr(line, description)))
        parse_description(job, found + strlen(description));
    else if ((found = strstr(line, result)))
        parse_result(job, found + strlen(result));
    else if ((found = strstr(line, MEP_BENCH_PREFIX "lacks")))
        job->results += job->results < job->series->case_count;
    else
        forward_line(line);
    if (found && !job->failure)
        extend_deadline(job);
}

/* False if nothing came within `milliseconds`. */
static bool read_output(job_t *job, int milliseconds)
{
    struct pollfd watch = {job->output, POLLIN, 0};
    char text[4096];

    if (poll(&watch, 1, milliseconds) <= 0)
        return false;

    ssize_t bytes = read(job->output, text, sizeof text);
    if (bytes <= 0) {
        close(job->output);
        job->output = -1;
        text[0] = '\n';
        bytes = 1;
    }
    for (ssize_t i = 0; i < bytes; i++) {
        if (text[i] != '\n' && text[i] != '\r')
            job->line[job->length++] = text[i];
        if (text[i] == '\n' || job->length == LINE_BYTES - 1) {
            job->line[job->length] = '\0';
            job->length = 0;
            parse_line(job, job->line);
        }
    }
    return true;
}

/* SIGTERM first, which lets the launcher end the ranks. */
static void watch(job_t *job)
{
    int next_signal = SIGTERM, status;

    extend_deadline(job);
    while (waitpid(job->launcher, &status, WNOHANG) != job->launcher) {
        bool late = mep_clock_now() > job->deadline;

        if (!job->failure && (late || interrupted))
            job->failure =
                late ? "it was silent for too long; see --timeout" : "it was interrupted";
        if (job->failure && (next_signal == SIGTERM || late)) {
            kill(-job->launcher, next_signal);
            next_signal = SIGKILL;
            job->deadline = mep_clock_now() + GRACE_SECONDS * MEP_SECOND;
        }
        read_output(job, job->output < 0 ? 1 : POLL_MS);
    }
    while (read_output(job, 0))
        continue;
    if (!job->failure && status != 0)
        job->failure = "the launcher ended with an error";
    if (!job->failure && job->results < job->series->case_count)
        job->failure = "it ended without all its results";
}

static void report_failure(const job_t *job, char **words)
{
    const mep_series_t *series = job->series;
    mep_words_t where = {""};

    if (job->results < series->case_count)
        where = mep_words(" at %s %s", mep_test_name(series->cases[job->results].test),
                          mep_size_label(series->cases[job->results].bytes).text);
    mep_log_error("the job \"%s %dx%d %s\" failed%s: %s. Its command was:",
                  mep_style_name(series->style), series->layout.ranks, series->layout.threads,
                  mep_variant_name(job->variant), where.text, job->failure);
    for (fputs("   ", stderr); *words; words++)
        fprintf(stderr, " %s%s", *words, words[1] ? "" : "\n");
}

void mep_bench_run_job(mep_bench_plan_t *plan, mep_series_t *series, mep_variant_t variant)
{
    job_t job = {.plan = plan, .series = series, .variant = variant};
    char **words = mep_bench_command(plan, series, variant);

    job.output = mep_command_start((const char *const *)words, true, &job.launcher);
    if (job.output < 0)
        job.failure = strerror(errno);
    else
        watch(&job);
    if (job.output >= 0)
        close(job.output);
    plan->interrupted = interrupted;
    if (job.failure && !interrupted) {
        plan->failed_jobs++;
        report_failure(&job, words);
    }
    mep_bench_command_free(words);
}
