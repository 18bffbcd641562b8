/* Starts multiep's network as a job would, and measures it and the MPI library's from each node to
 * the next. */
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
#include "tools/info/host_mpi.h"

enum { SMALL_BYTES = 8, SMALL_ITERATIONS = 200, LARGE_BYTES = 1 << 20, LARGE_ITERATIONS = 4 };

/* The two paths take turns, and the best turn of each counts. */
enum { TURNS = 5 };
enum { OURS, HOSTS, PATHS };

/* Less than this is noise. */
#define CLEAR_LEAD 1.1

typedef struct {
    char node[64];
    int peer; /* -1 unless this rank has measured a link */
    double latency_us[PATHS], gigabytes_per_s[PATHS];
    bool damaged;
    mep_words_t network; /* why there is no network, or what it is */
} link_result_t;

/* Through the MPI library if there is no `endpoint`. */
static void transfer(mep_endpoint_t *endpoint, int peer, const mep_buffer_t *buffer, bool sends)
{
    if (!endpoint) {
        mep_host_mpi_transfer(peer, buffer->base, (int)buffer->bytes, sends);
        return;
    }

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
    for (int turn = 0; turn < TURNS * PATHS; turn++) {
        int path = turn % PATHS;
        mep_endpoint_t *endpoint = path == OURS ? mep_engine_endpoint(engine, 0) : NULL;
        double small = ping_pong(endpoint, peer, SMALL_BYTES, SMALL_ITERATIONS, result) * 1e6;
        double large =
            LARGE_BYTES / ping_pong(endpoint, peer, LARGE_BYTES, LARGE_ITERATIONS, result) / 1e9;

        if (!result)
            continue;
        result->peer = peer;
        result->latency_us[path] = turn < PATHS ? small : MEP_MIN(small, result->latency_us[path]);
        result->gigabytes_per_s[path] = MEP_MAX(large, result->gigabytes_per_s[path]);
    }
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
        mep_printer_number(printer, "latency_us", one->latency_us[OURS], "us");
        mep_printer_number(printer, "bandwidth_gb_s", one->gigabytes_per_s[OURS], "GB/s");
        mep_printer_number(printer, "host_latency_us", one->latency_us[HOSTS],
                           "us by the host MPI");
        mep_printer_number(printer, "host_bandwidth_gb_s", one->gigabytes_per_s[HOSTS],
                           "GB/s by the host MPI");
        mep_printer_text(printer, "network", "%s", one->network.text);
        if (one->damaged)
            mep_printer_problem(printer, true,
                                mep_words("the link %s damages data", name.text).text,
                                "check the NICs, their firmware and libfabric's version");
    }
}

/* The slowest link decides, as it does in a job. */
static void show_advice(mep_printer_t *printer, const link_result_t *all, int ranks,
                        const char *provider)
{
    double latency[PATHS] = {0}, time_per_byte[PATHS] = {0};

    for (const link_result_t *one = all; one < all + ranks; one++) {
        for (int path = 0; one->peer >= 0 && path < PATHS; path++) {
            latency[path] = MEP_MAX(latency[path], one->latency_us[path]);
            time_per_byte[path] = MEP_MAX(time_per_byte[path], 1 / one->gigabytes_per_s[path]);
        }
    }

    double small = latency[HOSTS] / latency[OURS],
           large = time_per_byte[HOSTS] / time_per_byte[OURS];
    bool loses = MEP_MIN(small, large)<1 / CLEAR_LEAD, wins = MEP_MAX(small, large)> CLEAR_LEAD;
    mep_words_t named = mep_words("MULTIEP_PROVIDER=%s", provider);

    mep_printer_section(printer, "advice", "Which setting to use between nodes");
    mep_printer_row(printer, "speed-up");
    mep_printer_number(printer, "small", small, "x for small messages");
    mep_printer_number(printer, "large", large, "x for large ones");
    mep_printer_row(printer, "one thread communicates");
    mep_printer_text(printer, "setting", "%s",
                     wins && !loses ? named.text
                     : loses        ? "MULTIEP_TRANSPORT=shm"
                                    : "none");
    mep_printer_row(printer, "several threads communicate");
    mep_printer_text(printer, "setting", "%s",
                     MEP_MIN(small, large) < 0.5 ? "MULTIEP_TRANSPORT=shm" : named.text);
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
        network = mep_network_join(&engine, job, settings);
    mine.network = network.ofi ? network.summary : network.reason;
    if (network.ofi)
        use_network(&engine, job, network.ofi, &mine);
    mep_engine_close(&engine);

    job->gather(job, &mine, all, sizeof mine);
    mep_printer_section(printer, "links",
                        needed ? "Links between hosts" : "No links: this is one node");
    if (job->rank == 0 && (network.ofi || network.outcome != MEP_OUTCOME_NOTE))
        show_results(printer, all, job->size, network.ofi);
    if (job->rank == 0 && network.ofi)
        show_advice(printer, all, job->size, network.provider);
    free(all);

    mep_printer_section(printer, "environment", "Variables that multiep sets");
    mep_words_t changes = mep_words("%s", mep_environment_changes());
    for (char *rest = changes.text, *change; (change = strsep(&rest, " ")) && *change;) {
        mep_printer_row(printer, strsep(&change, "="));
        mep_printer_text(printer, "value", "%s", change ? change : "");
    }
}
