/* The report's arithmetic on made-up times, its advice, and its forms. */
#include "tests/unit/unit.h"

#include <math.h>
#include <sys/stat.h>

#include "lib/report/clock.h"
#include "lib/report/counters.h"
#include "lib/report/print.h"
#include "lib/report/schema.h"
#include "lib/report/symbols.h"
#include "lib/report/units.h"

/* A multiple of the unit of arrival times, and about a millisecond. */
enum { T = 1 << 20, RANKS = 3 };

/* Rank i enters at entries[i], and all leave at `exit`, except rank 2 if it `leaves_at_once`. */
static void run_collective(mep_coll_pattern_t pattern, const int entries[RANKS], int exit,
                           bool leaves_at_once, mep_split_t splits[RANKS])
{
    mep_interval_t stays[RANKS];
    mep_arrivals_t most = {0};

    for (int rank = 0; rank < RANKS; rank++) {
        stays[rank] =
            (mep_interval_t){pattern,
                             rank == 0 && pattern >= MEP_PATTERN_TO_ROOT,
                             rank,
                             (int64_t)entries[rank] * T,
                             rank == 2 && leaves_at_once ? T : (int64_t)(exit - entries[rank]) * T,
                             0};

        mep_arrivals_t arrivals = mep_arrival_times(&stays[rank], RANKS);
        most = (mep_arrivals_t){MEP_MAX(most.anyone, arrivals.anyone),
                                MEP_MAX(most.root, arrivals.root)};
    }
    for (int rank = 0; rank < RANKS; rank++)
        splits[rank] = mep_arrival_split(&stays[rank], most, RANKS);
}

#define CHECK_WAIT(wait, wanted_kind, wanted_rank, units)                    \
    (CHECK_EQ((wait).kind, wanted_kind), CHECK_EQ((wait).rank, wanted_rank), \
     CHECK_EQ((wait).time, (units)*T))

static void collectives_are_split(void)
{
    mep_split_t of[RANKS];

    run_collective(MEP_PATTERN_BARRIER, (int[]){10, 60, 25}, 61, false, of);
    CHECK_WAIT(of[0].waits[1], MEP_AT_BARRIER, 1, 50);
    CHECK_WAIT(of[2].waits[1], MEP_AT_BARRIER, 1, 35);
    CHECK_EQ(of[1].waits[1].time + of[0].unsplit + of[1].unsplit, 0);

    run_collective(MEP_PATTERN_TO_ROOT, (int[]){10, 60, 25}, 62, true, of);
    CHECK_WAIT(of[0].waits[1], MEP_EARLY_REDUCE, 1, 50);
    CHECK_EQ(of[2].waits[1].time, 0);
    CHECK_EQ(of[2].unsplit, T);

    run_collective(MEP_PATTERN_TO_ROOT, (int[]){40, 10, 10}, 41, false, of);
    CHECK_WAIT(of[1].waits[1], MEP_LATE_RECEIVER, 0, 30);

    run_collective(MEP_PATTERN_FROM_ROOT, (int[]){30, 10, 70}, 71, false, of);
    CHECK_WAIT(of[1].waits[0], MEP_LATE_BROADCAST, 0, 20);
    CHECK_WAIT(of[1].waits[1], MEP_LATE_RECEIVER, 2, 40);
    CHECK_WAIT(of[0].waits[1], MEP_LATE_RECEIVER, 2, 40);
    CHECK_EQ(of[2].waits[0].time + of[2].waits[1].time, 0);
}

static void doubtful_times_are_not_split(void)
{
    mep_interval_t call = {MEP_PATTERN_ALL_TO_ALL, false, 0, 0, 10 * T, T}, late = call;

    late.rank = 1;
    late.entry = 11 * T;
    CHECK_WAIT(mep_arrival_split(&call, mep_arrival_times(&late, 2), 2).waits[1], MEP_AT_ALL_TO_ALL,
               1, 10);
    late.entry = 12 * T;
    CHECK_EQ(mep_arrival_split(&call, mep_arrival_times(&late, 2), 2).unsplit, 10 * T);
    call.entry = late.entry = INT64_MAX / 2;
    CHECK_EQ(mep_arrival_split(&call, mep_arrival_times(&late, 1 << 20), 1 << 20).unsplit, 10 * T);
}

#define SECOND INT64_C(1000000000)

/* An hour ahead, and 80 ppm fast. */
static int64_t skewed(int64_t time)
{
    return 3600 * SECOND + time + time / 12500;
}

static void clocks_are_matched(void)
{
    mep_skew_t skew = {0}, same = {0};

    for (int64_t time = 0; time <= 100 * SECOND; time += 50 * SECOND) {
        mep_skew_add(&skew,
                     mep_clock_sample_of_ping(skewed(time - 3000), time, skewed(time + 9000)));
        mep_skew_add(&same, mep_clock_sample_of_ping(time - 3000, time, time + 900000));
    }
    for (int64_t time = 0; time <= 400 * SECOND; time += 25 * SECOND) {
        CHECK(llabs(mep_skew_apply(&skew, skewed(time)) - time) <= 6001);
        CHECK_EQ(mep_skew_apply(&same, time), time);
    }

    /* Two samples that differ by less than their errors are no sign of drift. */
    skew = (mep_skew_t){0};
    mep_skew_add(&skew, (mep_clock_sample_t){0, 5000, 100});
    mep_skew_add(&skew, (mep_clock_sample_t){1000, 5150, 100});
    CHECK_EQ(mep_skew_apply(&skew, SECOND), SECOND + 5150);
}

/* A thread can lose its core between reading the counter and asking what time that was. */
static void old_ticks_keep_their_time(void)
{
    struct timespec pause = mep_clock_timespec(4 * MEP_MS);
    mep_tick_anchor_t anchor = {0};

    /* First by the system's clock alone, then by the counter. */
    for (int round = 0; round < 4; round++) {
        if (round == 2)
            mep_ticks_calibrate();

        uint64_t before = mep_clock_now(), ticks = mep_ticks_now(), after = mep_clock_now();
        nanosleep(&pause, NULL);

        uint64_t time = mep_ticks_to_clock(&anchor, ticks), error = (mep_clock_now() - after) / 10;
        CHECK(time >= before - error && time <= after + error);
    }
}

static void tallies_add_up(void)
{
    static const char *const calls[] = {"", "MPI_Recv"};
    static const char places[3000];
    mep_profile_t profile;
    mep_rank_row_t rank = {.elapsed_s = 15000};

    mep_profile_init(&profile, 20000, 0, 2);

    mep_counters_t *counters = mep_counters_new(&profile, 1);
    /* More places and more culprits than there is room for. */
    for (int i = 0; i < 3000; i++) {
        mep_site_t *site = mep_counters_site(counters, 1, &places[i]);

        mep_counter_add(&site->calls, 1);
        mep_counter_add(&site->time, 4 * SECOND);
        mep_counter_add(&site->unsplit, 4 * SECOND);
        mep_site_settle(
            &profile, site, 4 * SECOND,
            (mep_split_t){{{MEP_LATE_SENDER, i % 3 == 2 ? 7777 : i, 2 * SECOND}}, SECOND / 2});
    }
    mep_digest_profile(&rank, &profile, &(mep_profile_names_t){.calls = calls});
    CHECK_EQ(rank.threads.of->calls, 3000);
    CHECK_EQ(llround(rank.times.wait_s), 6000);
    CHECK_EQ(llround(rank.times.unsplit_s), 1500);
    CHECK_EQ(llround(rank.times.transfer_s), 4500);
    CHECK_EQ(llround(rank.compute_s), 3000);
    CHECK_TEXT(rank.sites.of->function, "(other places)");
    CHECK_EQ(rank.sites.of->late_rank, 7777);
    CHECK_EQ(rank.peers.count, 32);
    CHECK_EQ(rank.peers.of[31].rank, 7777);
    mep_rank_clear(&rank);
    mep_profile_destroy(&profile);
}

static mep_report_t job_of(int size)
{
    mep_report_t report = {.format = MEP_REPORT_FORMAT, .size = size, .map = "comm"};

    for (int number = 0; number < size; number++) {
        mep_rank_row_t *rank = MEP_ADD_ROW(report.ranks);

        *rank = (mep_rank_row_t){.rank = number, .elapsed_s = 10, .compute_s = 10};
        snprintf(rank->host, sizeof rank->host, "node%d", number / 2);
    }
    return report;
}

static void add_wait(mep_report_t *report, int waiter, int late, double seconds)
{
    mep_rank_row_t *rank = &report->ranks.of[waiter];
    mep_times_t times = {seconds, seconds, .waits[MEP_AT_ALL_TO_ALL] = seconds};

    mep_times_add(&rank->times, &times);
    rank->compute_s -= seconds;
    *MEP_ADD_ROW(rank->peers) = (mep_peer_row_t){late, 10, 80000, seconds};
    *MEP_ADD_ROW(rank->sites) =
        (mep_site_row_t){"MPI_Allreduce", "solve", 20, times, late, seconds, 20};
    report->ranks.of[late].caused_wait_s += seconds;
}

static size_t count_findings(mep_report_t *report)
{
    mep_report_conclude(report);
    return report->findings.count;
}

static void only_the_source_of_a_delay_is_blamed(void)
{
    mep_report_t report = job_of(3);

    add_wait(&report, 0, 1, 0.3);
    CHECK_EQ(count_findings(&report), 0);
    mep_report_clear(&report);

    report = job_of(3);
    add_wait(&report, 0, 1, 3);
    add_wait(&report, 1, 0, 2);
    CHECK_EQ(count_findings(&report), 0);
    CHECK_CONTAINS(mep_findings_no_late_rank(&report), "no one rank");
    mep_report_clear(&report);

    report = job_of(3);
    add_wait(&report, 0, 1, 4);
    add_wait(&report, 1, 2, 3);
    CHECK_EQ(count_findings(&report), 1);
    CHECK_CONTAINS(report.findings.of->text,
                   "rank 2 arrives 150 ms late at MPI_Allreduce in solve()");
    mep_report_clear(&report);
}

static void crowded_cores_are_found(void)
{
    mep_report_t report = job_of(4);
    mep_placement_row_t thread = {1, "app", "3", true};

    *MEP_ADD_ROW(report.ranks.of[1].placement) = thread;
    *MEP_ADD_ROW(report.ranks.of[2].placement) = thread;
    *MEP_ADD_ROW(report.ranks.of[3].placement) = (mep_placement_row_t){2, "idle", "3", false};
    CHECK_EQ(count_findings(&report), 0);
    *MEP_ADD_ROW(report.ranks.of[3].placement) = thread;
    CHECK_EQ(count_findings(&report), 1);
    CHECK_CONTAINS(report.findings.of->text, "of rank 3, 2 busy threads on CPU 3 of node1");
    mep_report_clear(&report);
}

static void names_stay_text(void)
{
    char name[8];

    MEP_SET_NAME(name, "a\n\033\xff\xc3\xa9");
    CHECK_TEXT(name, "a???\xc3\xa9");
    MEP_SET_NAME(name, "123456\xc3\xa9");
    CHECK_TEXT(name, "123456");
    MEP_SET_NAME(name, "\xed\xa0\x80\xc0\x80\xc2\x9b");
    CHECK_TEXT(name, "???????");
    CHECK_TEXT(mep_as_time(0.9996).text, "1 s");
    CHECK_TEXT(mep_as_time(86400).text, "86400 s");
}

static void static_functions_are_named(void)
{
    void (*function)(void) = names_stay_text;
    const char *address;
    mep_symbols_t symbols = {0};

    memcpy(&address, &function, sizeof address);
    CHECK_TEXT(mep_symbols_find(&symbols, address + 2, false)->function, "names_stay_text");
    mep_symbols_clear(&symbols);
}

static void save(const mep_report_t *report, const char *name)
{
    mep_report_path_t path;

    CHECK(mep_report_path_prepare(&path, name) && mep_report_save(report, &path));
}

static void files_are_replaced_in_one_step(void)
{
    mep_report_t report = job_of(1);
    struct stat before, after;
    mep_report_path_t path;
    char wanted[64];

    save(&report, "kept.txt");
    CHECK(chmod("kept.txt", 0600) == 0 && symlink("kept.txt", "link.txt") == 0);

    FILE *reader = fopen("kept.txt", "r");
    save(&report, "link.txt");
    CHECK(reader && fstat(fileno(reader), &before) == 0 && lstat("kept.txt", &after) == 0);
    CHECK(before.st_size > 0 && before.st_ino != after.st_ino && before.st_mode == after.st_mode);
    fclose(reader);
    mep_report_clear(&report);

    setenv("SLURM_JOB_ID", "7/8", 1);
    CHECK(mep_report_path_prepare(&path, "%j-%p-%%j-%s.json"));
    snprintf(wanted, sizeof wanted, "/7_8-%d-%%j-%%s.json", getpid());
    CHECK_CONTAINS(path.text, wanted);
    CHECK(mkdir("folder.json", 0700) == 0 && !mep_report_path_prepare(&path, "folder.json"));
}

/* Leaves large.html and large.json, for the cases that look at them. */
static void a_large_job_fits_a_page(void)
{
    enum { SIZE = 4096, LATE = 2718 };
    mep_report_t report = job_of(SIZE);
    struct stat page;

    MEP_SET_NAME(report.program, "<script>document.write('\\\"')</script>&");
    MEP_FOR_ROWS (rank, report.ranks) {
        if (rank->rank != LATE)
            add_wait(&report, rank->rank, LATE, 2 + rank->rank % 7 / 10.0);
        for (int i = 1; i < 64; i += rank->rank % 64 ? 31 : 1)
            *MEP_ADD_ROW(rank->peers) =
                (mep_peer_row_t){(rank->rank + 64 * i) % SIZE, 5, 800000 / (uint64_t)i, 1e-4};
        for (int i = 0; i < (rank->rank < 16 ? 128 : 1); i++) {
            *MEP_ADD_ROW(rank->placement) = (mep_placement_row_t){i, "\"><b>", "0-255", true};
            *MEP_ADD_ROW(rank->endpoints) = (mep_endpoint_row_t){i, .shm = 100, .threads = 1};
        }

        *MEP_ADD_ROW(rank->places) = (mep_place_row_t){
            .site = {"MPI_Allreduce", "solve", 20, rank->times,
                     rank->rank == LATE ? MEP_NO_RANK : LATE, rank->times.wait_s, 20},
            .id = "1",
            .source = "<b>.c:7",
            .before_s = rank->compute_s};
        for (int i = 0; i < 16; i++)
            *MEP_ADD_ROW(rank->timeline) =
                (mep_slice_row_t){.wait_s = rank->times.wait_s * (i < 4 ? 0.19 : 0.02)};
        *MEP_ADD_ROW(rank->threads) = (mep_thread_row_t){.times = rank->times};

        size_t bytes;
        void *block = mep_rank_pack(rank, &bytes);
        mep_rank_clear(rank);
        mep_rank_unpack(rank, block);
        free(block);
    }
    *MEP_ADD_ROW(report.ranks.of->calls) = (mep_call_row_t){.call = "MPI_Put"};
    *MEP_ADD_ROW(report.ranks.of->passed) = (mep_passed_row_t){"<b>", 1, .mostly = "<b>"};
    CHECK_EQ(count_findings(&report), 2);
    CHECK_EQ(report.findings.of->rank, LATE);
    CHECK_CONTAINS(
        report.findings.of[1].text,
        "rank 2718 takes 500 ms before MPI_Allreduce in solve (<b>.c:7); the others take 385 ms");
    save(&report, "large.html");
    save(&report, "large.json");
    save(&report, "large.txt");
    CHECK(stat("large.html", &page) == 0 && page.st_size < 2000000);
    mep_report_clear(&report);
}

UNIT_MAIN(NAMED(collectives_are_split), NAMED(doubtful_times_are_not_split),
          NAMED(clocks_are_matched), NAMED(old_ticks_keep_their_time), NAMED(tallies_add_up),
          NAMED(only_the_source_of_a_delay_is_blamed), NAMED(crowded_cores_are_found),
          NAMED(names_stay_text), NAMED(static_functions_are_named),
          NAMED(files_are_replaced_in_one_step), NAMED(a_large_job_fits_a_page))
