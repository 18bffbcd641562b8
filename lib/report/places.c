#include "lib/report/places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/report/symbols.h"
#include "lib/report/totals.h"
#include "lib/sys/words.h"

enum { MAX_SITES = 16, PLACES_PER_JOB = 1 << 16, MIN_PLACES = 8, MAX_PLACES = 48 };

/* Finding a name may mean reading the program's file, so only costly sites get one. */
enum { NAMED_PER_THREAD = 64 };

typedef struct {
    mep_site_t *site;
    uint64_t cost;
    int depth;
    const mep_symbol_info_t *frames[MEP_STACK_FRAMES];
} named_t;

typedef MEP_ROWS(named_t) named_sites_t;

MEP_COMPARISON(by_cost, named_t, cost, MEP_LARGER_FIRST)

static void name_frames(named_t *named, mep_symbols_t *symbols)
{
    const mep_stack_t *stack = &named->site->stack;

    for (named->depth = 0; named->depth < stack->count; named->depth++) {
        const mep_symbol_info_t *info =
            mep_symbols_find(symbols, stack->frames[named->depth], stack->is_script);

        if (named->depth && info->is_of_runtime)
            break;
        named->frames[named->depth] = info;
    }
}

static const char *function_at(const named_t *named, int frame)
{
    return frame < named->depth ? named->frames[frame]->function : frame ? "" : "(other places)";
}

/* As in my_allreduce, mp_sum_dm or UPstream::waitRequests. */
static bool sounds_like_mpi(const char *function)
{
    const char *words = "mpi_,mp_,_mpi,mpi::,mpi4py,pstream,reduce,bcast,broadcast,barrier,gather,"
                        "scatter,alltoall,send,recv,wait";

    for (char word[16]; mep_words_next(&words, word, sizeof word);) {
        const char *found = strcasestr(function, word);

        /* Not the end of omp_ or tmp_. */
        if (found && (strcmp(word, "mp_") != 0 || found == function || strchr("_:", found[-1])))
            return true;
    }
    return false;
}

static bool has_several_callers(const named_sites_t *all, const named_t *named, int frame)
{
    MEP_FOR_ROWS (other, *all)
        for (int i = 0; i + 1 < other->depth; i++)
            if (other->frames[i] == named->frames[frame] &&
                strcmp(function_at(other, i + 1), function_at(named, frame + 1)) != 0)
                return true;
    return false;
}

/* A stripped library has names only for what it exports. */
static bool has_named_caller_in_file(const named_t *named, int frame)
{
    for (int outer = frame + 1; outer < named->depth; outer++)
        if (named->frames[outer]->has_name &&
            strcmp(named->frames[outer]->file, named->frames[frame]->file) == 0)
            return true;
    return false;
}

/* The first frame that is no thin wrapper. Only the innermost counts as one for having several
 * callers, since further out so do solvers. */
static int first_of_program(const named_sites_t *all, const named_t *named)
{
    int frame = 0;

    while (frame + 1 < named->depth &&
           (sounds_like_mpi(function_at(named, frame)) ||
            (!named->frames[frame]->has_name && has_named_caller_in_file(named, frame)) ||
            (frame == 0 && has_several_callers(all, named, frame))))
        frame++;
    return frame;
}

/* The same on every rank that runs the same files. */
static uint64_t identify(const named_t *named, const char *call)
{
    uint64_t id = mep_hash_text(0, call);

    for (int i = 0; i < named->depth; i++)
        id = mep_hash_mix(mep_hash_text(id, named->frames[i]->function), named->frames[i]->offset);
    return id;
}

static void describe_start(mep_place_row_t *row, const named_sites_t *all, const mep_site_t *site,
                           mep_symbols_t *symbols, const mep_profile_names_t *names)
{
    named_t start = {.site = MEP_ACQUIRE(&site->mostly_after)};

    if (!start.site)
        return;
    name_frames(&start, symbols);
    MEP_SET_NAME(row->after, mep_words("%s in %s", names->calls[start.site->key.call],
                                       function_at(&start, first_of_program(all, &start)))
                                 .text);
}

static void describe(mep_place_row_t *row, const named_sites_t *all, const named_t *named)
{
    int frame = first_of_program(all, named);
    mep_words_t callers = {""};

    for (int outer = frame + 1; outer < named->depth; outer++)
        mep_words_add(&callers, " < ", "%s", function_at(named, outer));
    MEP_SET_NAME(row->site.function, function_at(named, frame));
    MEP_SET_NAME(row->callers, callers.text);
    MEP_SET_NAME(row->through, frame ? function_at(named, frame - 1) : "");
    if (!named->depth)
        return;

    const mep_symbol_info_t *info = named->frames[frame];
    MEP_SET_NAME(row->source, info->source);
    MEP_SET_NAME(row->file, info->file);
    MEP_SET_NAME(row->build_id, info->build_id);
    row->offset = info->offset;
}

static mep_place_row_t *find_place(mep_rank_row_t *rank, const char *id)
{
    MEP_FOR_ROWS (place, rank->places)
        if (strcmp(place->id, id) == 0)
            return place;
    return NULL;
}

/* The costliest come first, so the first site of a place describes it. */
static void add_place(mep_rank_row_t *rank, const named_sites_t *all, const named_t *named,
                      mep_symbols_t *symbols, const mep_profile_names_t *names, size_t most)
{
    mep_site_t *site = named->site;
    mep_site_row_t figures = mep_site_read(site);
    char id[sizeof rank->places.of->id];

    snprintf(id, sizeof id, "%016" PRIx64, identify(named, names->calls[site->key.call]));

    mep_place_row_t *row = find_place(rank, id);
    if (!row && rank->places.count == most)
        return;
    if (!row) {
        row = MEP_ADD_ROW(rank->places);
        MEP_SET_NAME(row->id, id);
        row->site.late_rank = MEP_NO_RANK;
        MEP_SET_NAME(row->site.call, names->calls[site->key.call]);
        describe(row, all, named);
        describe_start(row, all, site, symbols, names);
    }
    row->before_s += (double)MEP_LOAD_RELAXED(&site->before) / 1e9;
    mep_site_row_add(&row->site, &figures);
}

static void add_site(mep_rank_row_t *rank, const named_t *named, const mep_profile_names_t *names)
{
    mep_site_row_t *row = MEP_ADD_ROW(rank->sites);

    *row = mep_site_read(named->site);
    MEP_SET_NAME(row->call, names->calls[named->site->key.call]);
    MEP_SET_NAME(row->function, function_at(named, 0));
}

void mep_places_digest(mep_rank_row_t *rank, mep_profile_t *profile,
                       const mep_profile_names_t *names)
{
    size_t most = (size_t)MEP_MIN(MEP_MAX(PLACES_PER_JOB / profile->ranks, MIN_PLACES), MAX_PLACES);
    named_sites_t all = {0};
    mep_symbols_t symbols = {0};

    MEP_FOR_COUNTERS (counters, profile)
        MEP_FOR_SITES (site, counters)
            if (MEP_LOAD_RELAXED(&site->calls))
                *MEP_ADD_ROW(all) = (named_t){.site = site,
                                              .cost = MEP_LOAD_RELAXED(&site->time) +
                                                      MEP_LOAD_RELAXED(&site->before)};
    MEP_KEEP_FIRST(all, NAMED_PER_THREAD * rank->threads.count, by_cost);
    MEP_FOR_ROWS (named, all)
        name_frames(named, &symbols);
    MEP_FOR_ROWS (named, all) {
        add_site(rank, named, names);
        add_place(rank, &all, named, &symbols, names, most);
    }
    rank->sites.count = mep_sites_merge(rank->sites.of, rank->sites.count);
    rank->sites.count = MEP_MIN(rank->sites.count, MAX_SITES);
    mep_symbols_clear(&symbols);
    free(all.of);
}
