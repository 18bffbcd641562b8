/* Starts multiep's network as a job would, and measures it from each node to the next. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/endpoint/engine.h"
#include "lib/endpoint/network.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"
#include "lib/sys/environment.h"
#include "tools/info/check.h"

enum { SMALL_BYTES = 8, SMALL_ITERATIONS = 1000, LARGE_BYTES = 1 << 20, LARGE_ITERATIONS = 16 };

typedef struct {
    char node[64];
    int peer; /* -1 unless this rank has measured a link */
    double latency_us, gigabytes_per_s;
    bool damaged;
    mep_words_t network; /* why there is no network, or what it is */
} link_result_t;

static void transfer(mep_endpoint_t *endpoint, int peer, const mep_buffer_t *buffer, bool sends)
{
    mep_envelope_t envelope = {.source = sends ? endpoint->rank : peer};
    mep_request_t *request =
        sends ? mep_post_send(endpoint, peer, envelope, buffer, MEP_SEND_STANDARD)
              : mep_post_receive(endpoint, envelope, buffer);

    mep_wait(request);
    mep_request_release(request);
}

/* Seconds one way, after an untimed round trip. The side without a `result` echoes. */
static double ping_pong(mep_endpoint_t *endpoint, int peer, size_t bytes, int iterations,
                        link_result_t *result)
{
    mep_buffer_t out = {mep_malloc(bytes), bytes, NULL};
    mep_buffer_t in = {mep_calloc(bytes, 1), bytes, NULL};
    uint64_t start = 0;

    for (size_t i = 0; i < bytes; i++)
        out.base[i] = (char)(i % 251);
    for (int i = 0; i <= iterations; i++) {
        start = i == 1 ? mep_clock_now() : start;
        transfer(endpoint, peer, result ? &out : &in, result);
        transfer(endpoint, peer, &in, !result);
    }

    double seconds = (double)(mep_clock_now() - start) / (double)MEP_SECOND / (2 * iterations);
    if (result)
        result->damaged |= memcmp(in.base, out.base, bytes) != 0;
    free(in.base);
    free(out.base);
    return seconds;
}

static void measure(mep_engine_t *engine, int peer, link_result_t *result)
{
    mep_endpoint_t *endpoint = mep_engine_endpoint(engine, 0);
    double small = ping_pong(endpoint, peer, SMALL_BYTES, SMALL_ITERATIONS, result);
    double large = ping_pong(endpoint, peer, LARGE_BYTES, LARGE_ITERATIONS, result);

    if (!result)
        return;
    result->peer = peer;
    result->latency_us = small * 1e6;
    result->gigabytes_per_s = LARGE_BYTES / large / 1e9;
}

/* The nodes' lowest ranks form a ring, and each measures its link to the next. Those at even
 * positions go first, so that none waits for long. */
static void measure_ring(mep_engine_t *engine, link_result_t *result)
{
    const int *node = engine->fabric.segment.share.node;
    int *leaders = mep_calloc((size_t)engine->fabric.size, sizeof *leaders);
    int count = 0;
    int position = -1;

    for (int rank = 0; rank < engine->fabric.size; rank++) {
        if (node[rank] != rank && (engine->fabric.segment.share.nodes > 1 || rank > 1))
            continue;
        position = rank == engine->fabric.rank ? count : position;
        leaders[count++] = rank;
    }
    for (int phase = 0; position >= 0 && phase < (count > 2 ? 2 : 1); phase++) {
        if (position % 2 == phase)
            measure(engine, leaders[(position + 1) % count], result);
        else
            measure(engine, leaders[(position + count - 1) % count], NULL);
    }
    free(leaders);
}

static void use_network(mep_engine_t *engine, const mep_bootstrap_t *job, mep_ofi_t *ofi,
                        link_result_t *result)
{
    char *barrier = mep_calloc((size_t)job->size, 1);

    mep_background_start(engine);
    measure_ring(engine, result);
    while (mep_engine_quiesce(engine).busy)
        continue;
    mep_ofi_leave(ofi);
    job->allgather(job, "", barrier, 1);
    mep_background_stop(engine);
    mep_ofi_close(ofi);
    free(barrier);
}

static void show_results(mep_printer_t *printer, const link_result_t *all, int ranks, bool carried)
{
    for (const link_result_t *one = all; one < all + ranks; one++) {
        /* Whoever runs this under mpirun asks for the links to work. */
        if (!carried && *one->network.text)
            mep_printer_problem(
                printer, true, mep_words("the links were not measured: %s", one->network.text).text,
                "remove that cause; until then, only the host MPI can cross nodes");
        if (one->peer < 0)
            continue;

        mep_words_t name = mep_words("%s - %s", one->node, all[one->peer].node);
        mep_printer_row(printer, name.text);
        mep_printer_number(printer, "latency_us", one->latency_us, "us");
        mep_printer_number(printer, "bandwidth_gb_s", one->gigabytes_per_s, "GB/s");
        mep_printer_text(printer, "network", "%s", one->network.text);
        if (one->damaged)
            mep_printer_problem(printer, true,
                                mep_words("the link %s damages data", name.text).text,
                                "check the NICs, their firmware and libfabric's version");
    }
}

void mep_info_show_links(mep_printer_t *printer, const mep_bootstrap_t *job,
                         const mep_settings_t *settings)
{
    static mep_engine_t engine;
    static link_result_t mine = {.peer = -1};
    link_result_t *all = mep_calloc(job->rank == 0 ? (size_t)job->size : 0, sizeof *all);
    mep_ofi_result_t network = {0};

    gethostname(mine.node, sizeof mine.node - 1);
    mep_engine_open(&engine, job, 1);

    bool needed = mep_network_is_needed(&engine, settings);
    if (needed)
        network = mep_network_join(&engine, job, settings, true);
    mine.network = network.ofi ? network.summary : network.reason;
    if (network.ofi)
        use_network(&engine, job, network.ofi, &mine);
    mep_engine_close(&engine);

    job->gather(job, &mine, all, sizeof mine);
    mep_printer_section(printer, "links",
                        needed ? "Links between hosts" : "No links: this is one node");
    if (job->rank == 0 && (network.ofi || network.outcome != MEP_OUTCOME_NOTE))
        show_results(printer, all, job->size, network.ofi);
    free(all);

    mep_printer_section(printer, "environment", "Variables that multiep sets");
    mep_words_t changes = mep_words("%s", mep_environment_changes());
    for (char *rest = changes.text, *change; (change = strsep(&rest, " ")) && *change;) {
        mep_printer_row(printer, strsep(&change, "="));
        mep_printer_text(printer, "value", "%s", change ? change : "");
    }
}
