#include "lib/spread/choose.h"

#include <stdlib.h>

#include "lib/base/memory.h"

/* How many of the threads suggest a divisor and a modulus of their own. */
enum { THREADS_ASKED = 4, MOST_NUMBERS = 64 };

/* Moduli just below the number of endpoints, for tags that have no pattern. */
enum { SPARE_MODULI = 5 };

typedef struct {
    uint64_t all, most; /* uses, and those of the thread that has most */
    uint64_t latest;    /* those of `thread` */
    int thread;
} load_t;

typedef struct {
    const mep_uses_t *uses;
    load_t *loads;
    uint64_t fresh_weight, stale_weight;
    bool counts_unmovable;
    mep_rule_t best;
    mep_sharing_t best_sharing;
} search_t;

static int endpoint_under(const mep_uses_t *uses, const mep_use_t *use, const mep_rule_t *rule)
{
    if (!rule || !use->is_movable)
        return use->endpoint;
    return (int)(((uint32_t)uses->home + mep_rule_apply(*rule, use->address)) %
                 (uint32_t)uses->endpoints);
}

/* Stops once the foreign uses exceed `limit`, since they only grow from thread to thread. */
static mep_sharing_t measure(const search_t *search, const mep_rule_t *rule, uint64_t limit)
{
    const mep_uses_t *uses = search->uses;
    mep_sharing_t sharing = {0};
    uint64_t all = 0;

    memset(search->loads, 0, (size_t)uses->endpoints * sizeof *search->loads);
    for (const mep_use_t *use = uses->of; use < uses->of + uses->count; use++) {
        uint64_t weight = use->is_fresh ? search->fresh_weight : search->stale_weight;

        if (use > uses->of && use->thread != use[-1].thread && all - sharing.own > limit)
            break;
        if (!weight || !(use->is_movable || search->counts_unmovable))
            continue;

        load_t *load = &search->loads[endpoint_under(uses, use, rule)];
        sharing.endpoints += !load->all;
        load->latest = (load->thread == use->thread ? load->latest : 0) + weight;
        load->thread = use->thread;
        load->all += weight;
        all += weight;
        if (load->latest > load->most) {
            sharing.own += load->latest - load->most;
            load->most = load->latest;
        }
    }
    sharing.foreign = all - sharing.own;
    return sharing;
}

mep_sharing_t mep_sharing_under(const mep_uses_t *uses, const mep_rule_t *rule)
{
    search_t search = {.uses = uses,
                       .loads = mep_calloc((size_t)uses->endpoints, sizeof(load_t)),
                       .fresh_weight = 1,
                       .counts_unmovable = true};
    mep_sharing_t sharing = measure(&search, rule, UINT64_MAX);

    free(search.loads);
    return sharing;
}

bool mep_sharing_is_better(mep_sharing_t then, mep_sharing_t now)
{
    return 4 * then.foreign < now.foreign || 2 * then.own >= 3 * now.own;
}

/* Among rules that share equally, the one with fewer endpoints does not move a thread from one to
 * the next as it counts its steps. After that the first wins. */
static void consider(search_t *search, mep_rule_t rule)
{
    if (mep_rule_excludes(rule) & search->uses->wildcards)
        return;

    mep_sharing_t best = search->best_sharing, sharing = measure(search, &rule, best.foreign);
    if (sharing.foreign < best.foreign ||
        (sharing.foreign == best.foreign && sharing.endpoints < best.endpoints)) {
        search->best = rule;
        search->best_sharing = sharing;
    }
}

static void restart(search_t *search, mep_rule_t first)
{
    search->best_sharing.foreign = UINT64_MAX;
    consider(search, first);
}

typedef struct {
    uint32_t of[MOST_NUMBERS];
    size_t count;
} numbers_t;

static void add(numbers_t *numbers, uint32_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->of[i] == number)
            return;
    if (numbers->count < MOST_NUMBERS)
        numbers->of[numbers->count++] = number;
}

static uint32_t gcd(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return a > b ? a - b : b - a;
}

/* Of one thread's tags, each divided by some divisor. */
typedef struct {
    uint32_t lowest;
    uint32_t stride; /* all their differences are multiples of it */
} tags_t;

typedef struct {
    tags_t of[THREADS_ASKED];
    int asked, threads;
    uint32_t highest;
} survey_t;

static survey_t survey_tags(const mep_uses_t *uses, uint32_t divisor)
{
    survey_t survey = {0};
    int thread = -1;

    for (const mep_use_t *use = uses->of; use < uses->of + uses->count; use++) {
        uint32_t tag = (uint32_t)use->address.tag / divisor;

        if (!use->is_movable || use->address.tag < 0)
            continue;
        if (use->thread != thread && survey.threads++ < THREADS_ASKED)
            survey.of[survey.asked++].lowest = tag;
        thread = use->thread;
        survey.highest = MEP_MAX(survey.highest, tag);
        if (survey.threads <= THREADS_ASKED) {
            tags_t *tags = &survey.of[survey.asked - 1];

            tags->stride = gcd(tags->stride, distance(tag, tags->lowest));
            tags->lowest = MEP_MIN(tags->lowest, tag);
        }
    }
    return survey;
}

/* The lowest field of the tag comes first, and then the others from the top down. */
static numbers_t divisors_for(const mep_uses_t *uses)
{
    survey_t survey = survey_tags(uses, 1);
    numbers_t divisors = {{1}, 1};

    for (uint32_t power = UINT32_C(1) << 30; power > 1; power /= 2)
        if (power <= survey.highest)
            add(&divisors, power);
    for (uint32_t power = 1000000000; power > 1; power /= 10)
        if (power <= survey.highest)
            add(&divisors, power);
    for (int i = 1; i < survey.asked; i++)
        add(&divisors, MEP_MAX(distance(survey.of[i].lowest, survey.of[i - 1].lowest), 1));
    return divisors;
}

/* A thread stays on one endpoint under any divisor of its stride. */
static void add_modulus(numbers_t *moduli, uint32_t stride)
{
    uint32_t modulus = MEP_MIN(stride, UINT8_MAX);

    while (modulus && stride % modulus)
        modulus--;
    add(moduli, modulus);
}

static numbers_t moduli_for(const mep_uses_t *uses, uint32_t divisor)
{
    survey_t survey = survey_tags(uses, divisor);
    numbers_t moduli = {{0}, 1};

    for (int i = 0; i < survey.asked; i++)
        add_modulus(&moduli, survey.of[i].stride);
    /* For threads that have one tag, or a stray one too. Ranks may see different numbers of
     * threads, and should still come to the same rule. */
    for (uint32_t power = 2; power < 2 * (uint32_t)survey.threads; power *= 2)
        add_modulus(&moduli, power);
    add_modulus(&moduli, (uint32_t)survey.threads);
    add(&moduli, 10);
    add(&moduli, 100);
    for (int less = 1; divisor == 1 && less <= SPARE_MODULI && less < uses->endpoints; less++)
        add_modulus(&moduli, (uint32_t)(uses->endpoints - less));
    return moduli;
}

static void consider_tags(search_t *search, uint8_t flags)
{
    numbers_t divisors = divisors_for(search->uses);

    for (size_t i = 0; i < divisors.count; i++) {
        numbers_t moduli = moduli_for(search->uses, divisors.of[i]);

        for (size_t k = 0; k < moduli.count; k++)
            consider(search, (mep_rule_t){divisors.of[i], (uint8_t)moduli.of[k], flags, 0});
    }
}

static bool has_several_peers(const mep_uses_t *uses)
{
    const mep_use_t *first = NULL;

    for (const mep_use_t *use = uses->of; use < uses->of + uses->count; use++) {
        first = first || !use->is_movable ? first : use;
        if (use->is_movable && (use->address.source != first->address.source ||
                                use->address.dest != first->address.dest))
            return true;
    }
    return false;
}

static void consider_all(search_t *search)
{
    bool by_peer = has_several_peers(search->uses) && !(search->uses->wildcards & MEP_WILD_SOURCE);

    /* A rule by peer alone needs no send numbers. */
    if (by_peer) {
        consider(search, (mep_rule_t){.flags = MEP_RULE_BY_PAIR});
        consider(search, (mep_rule_t){.flags = MEP_RULE_BY_DISTANCE});
    }
    consider_tags(search, 0);
    if (by_peer && search->best_sharing.foreign) {
        consider_tags(search, MEP_RULE_BY_PAIR);
        consider_tags(search, MEP_RULE_BY_DISTANCE);
    }
}

mep_rule_t mep_choose_rule(const mep_uses_t *uses, mep_rule_t incumbent)
{
    search_t search = {.uses = uses,
                       .loads = mep_calloc((size_t)uses->endpoints, sizeof(load_t)),
                       .fresh_weight = uses->count,
                       .stale_weight = 1};

    incumbent.flags &= MEP_RULE_BY_PEER;
    restart(&search, incumbent);
    if (search.best_sharing.foreign)
        consider_all(&search);

    /* The offset keeps the threads clear of those on other communicators. */
    mep_rule_t rule = search.best;
    search.counts_unmovable = true;
    restart(&search, rule);
    for (rule.offset = 0; search.best_sharing.foreign && rule.offset < uses->endpoints;
         rule.offset++)
        consider(&search, rule);
    free(search.loads);
    return search.best;
}
