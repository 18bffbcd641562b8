/* Starts multiep's network as a job would, and measures it from each node to the next. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/endpoint/background.h"
#include "lib/endpoint/network.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"
#include "lib/sys/environment.h"
#include "tools/info/preflight.h"

enum { SMALL_BYTES = 8, SMALL_TRIPS = 1000, LARGE_BYTES = 1 << 20, LARGE_TRIPS = 16 };

typedef struct {
    char host[64];
    int partner; /* -1 unless this rank has measured a link */
    double latency_us, gigabytes_per_s;
    bool damaged;
    mep_words_t words; /* why there is no network, or what it is */
} outcome_t;

static void move(mep_endpoint_t *endpoint, int partner, const mep_buffer_t *buffer, bool sends)
{
    mep_envelope_t envelope = {.source = sends ? endpoint->rank : partner};
    mep_request_t *request =
        sends ? mep_post_send(endpoint, partner, envelope, buffer, MEP_SEND_STANDARD)
              : mep_post_receive(endpoint, envelope, buffer);

    mep_wait(request);
    mep_request_release(request);
}

/* Seconds one way, after a trip that is not timed. The partner echoes. */
static double bounce(mep_endpoint_t *endpoint, int partner, size_t bytes, int trips,
                     outcome_t *leader)
{
    mep_buffer_t out = {mep_malloc(bytes), bytes, NULL};
    mep_buffer_t in = {mep_calloc(bytes, 1), bytes, NULL};
    uint64_t start = 0;

    for (size_t i = 0; i < bytes; i++)
        out.base[i] = (char)(i % 251);
    for (int trip = 0; trip <= trips; trip++) {
        start = trip == 1 ? mep_clock_now() : start;
        move(endpoint, partner, leader ? &out : &in, leader);
        move(endpoint, partner, &in, !leader);
    }

    double seconds = (double)(mep_clock_now() - start) / (double)MEP_SECOND / (2 * trips);
    if (leader)
        leader->damaged |= memcmp(in.base, out.base, bytes) != 0;
    free(in.base);
    free(out.base);
    return seconds;
}

static void measure(mep_engine_t *engine, int partner, outcome_t *leader)
{
    mep_endpoint_t *endpoint = mep_engine_endpoint(engine, 0);
    double small = bounce(endpoint, partner, SMALL_BYTES, SMALL_TRIPS, leader);
    double large = bounce(endpoint, partner, LARGE_BYTES, LARGE_TRIPS, leader);

    if (!leader)
        return;
    leader->partner = partner;
    leader->latency_us = small * 1e6;
    leader->gigabytes_per_s = LARGE_BYTES / large / 1e9;
}

/* The first ranks of the nodes form a ring. Even ones lead first, so none waits for long. */
static void measure_ring(mep_engine_t *engine, outcome_t *outcome)
{
    const int *node = engine->fabric.segment.share.node;
    int *firsts = mep_calloc((size_t)engine->fabric.size, sizeof *firsts);
    int count = 0;
    int place = -1;

    for (int rank = 0; rank < engine->fabric.size; rank++) {
        if (node[rank] != rank && (engine->fabric.segment.share.nodes > 1 || rank > 1))
            continue;
        place = rank == engine->fabric.rank ? count : place;
        firsts[count++] = rank;
    }
    for (int turn = 0; place >= 0 && turn < (count > 2 ? 2 : 1); turn++) {
        if (place % 2 == turn)
            measure(engine, firsts[(place + 1) % count], outcome);
        else
            measure(engine, firsts[(place + count - 1) % count], NULL);
    }
    free(firsts);
}

static void use_network(mep_engine_t *engine, const mep_bootstrap_t *job, mep_ofi_t *ofi,
                        outcome_t *outcome)
{
    char *barrier = mep_calloc((size_t)job->size, 1);

    mep_background_start(engine);
    measure_ring(engine, outcome);
    while (mep_engine_quiesce(engine).busy)
        continue;
    mep_ofi_leave(ofi);
    job->allgather(job, "", barrier, 1);
    mep_background_stop(engine);
    mep_ofi_close(ofi);
    free(barrier);
}

static void show_outcomes(mep_sheet_t *sheet, const outcome_t *all, int ranks, bool carried)
{
    for (const outcome_t *one = all; one < all + ranks; one++) {
        /* Whoever runs this under mpirun asks for the links to work. */
        if (!carried && *one->words.text)
            mep_sheet_problem(sheet, true,
                              mep_words("the links were not measured: %s", one->words.text).text,
                              "remove that cause; until then, only the host MPI can cross nodes");
        if (one->partner < 0)
            continue;

        mep_words_t name = mep_words("%s - %s", one->host, all[one->partner].host);
        mep_sheet_row(sheet, name.text);
        mep_sheet_number(sheet, "latency_us", one->latency_us, "us");
        mep_sheet_number(sheet, "bandwidth_gb_s", one->gigabytes_per_s, "GB/s");
        mep_sheet_text(sheet, "network", "%s", one->words.text);
        if (one->damaged)
            mep_sheet_problem(sheet, true, mep_words("the link %s damages data", name.text).text,
                              "check the NICs, their firmware and libfabric's version");
    }
}

void mep_info_show_links(mep_sheet_t *sheet, const mep_bootstrap_t *job,
                         const mep_settings_t *settings)
{
    static mep_engine_t engine;
    static outcome_t mine = {.partner = -1};
    outcome_t *all = mep_calloc(job->rank == 0 ? (size_t)job->size : 0, sizeof *all);
    mep_ofi_result_t network = {0};

    gethostname(mine.host, sizeof mine.host - 1);
    mep_engine_open(&engine, job, 1);

    bool needed = mep_network_is_needed(&engine, settings);
    if (needed)
        network = mep_network_join(&engine, job, settings, true);
    mine.words = network.ofi ? network.summary : network.reason;
    if (network.ofi)
        use_network(&engine, job, network.ofi, &mine);
    mep_engine_close(&engine);

    job->gather(job, &mine, all, sizeof mine);
    mep_sheet_section(sheet, "links",
                      needed ? "Links between hosts" : "No links: this is one node");
    if (job->rank == 0 && (network.ofi || network.verdict != MEP_OUTCOME_NOTE))
        show_outcomes(sheet, all, job->size, network.ofi);
    free(all);

    mep_sheet_section(sheet, "environment", "Variables that multiep sets");
    mep_words_t changes = mep_words("%s", mep_environment_changes());
    for (char *rest = changes.text, *change; (change = strsep(&rest, " ")) && *change;) {
        mep_sheet_row(sheet, strsep(&change, "="));
        mep_sheet_text(sheet, "value", "%s", change ? change : "");
    }
}
