/* A rule: which of a receiver's endpoints gets each message of a communicator. */
#ifndef MEP_SPREAD_RULE_H
#define MEP_SPREAD_RULE_H

#include <string.h>

#include "lib/transport/frame.h"

enum {
    MEP_RULE_BY_PAIR = 1,     /* by the sum of source and destination, so both directions meet */
    MEP_RULE_BY_DISTANCE = 2, /* by their difference, so a shift's send and receive meet */
    MEP_RULE_BY_PEER = MEP_RULE_BY_PAIR | MEP_RULE_BY_DISTANCE,
    MEP_RULE_NEAR_ONLY = 4, /* senders on other nodes stay at home */
    MEP_RULE_NUMBERED = 8,  /* sends carry numbers, since MPI_ANY_TAG may yet ask for their order */
    MEP_RULE_FROZEN = 16,   /* it is being changed, and no receive fits it */
    MEP_RULE_VIA_HOST = 32  /* see host_rule.h */
};

/* All zeros keeps everything on the communicator's home endpoint. */
typedef struct {
    uint32_t divisor; /* the tag counts as `tag / divisor % modulus`; 0 if it does not */
    uint8_t modulus;  /* 0 for none */
    uint8_t flags;
    uint16_t offset; /* of the first endpoint, from home */
} mep_rule_t;

_Static_assert(sizeof(mep_rule_t) == sizeof(uint64_t), "a rule is read in one load");

#define MEP_RULE_HOME ((mep_rule_t){0})
#define MEP_RULE_HOST ((mep_rule_t){.flags = MEP_RULE_VIA_HOST})

MEP_INLINE uint64_t mep_rule_bits(mep_rule_t rule)
{
    uint64_t bits;

    memcpy(&bits, &rule, sizeof bits);
    return bits;
}

MEP_INLINE bool mep_rule_equal(mep_rule_t a, mep_rule_t b)
{
    return mep_rule_bits(a) == mep_rule_bits(b);
}

MEP_INLINE bool mep_rule_is_home(mep_rule_t rule)
{
    return mep_rule_equal(rule, MEP_RULE_HOME);
}

MEP_INLINE bool mep_rule_is_host(mep_rule_t rule)
{
    return rule.flags & MEP_RULE_VIA_HOST;
}

enum { MEP_WILD_SOURCE = 1, MEP_WILD_TAG = 2 };

MEP_INLINE unsigned mep_wildcards(int source, int tag)
{
    return (source == MEP_ANY ? MEP_WILD_SOURCE : 0U) | (tag == MEP_ANY ? MEP_WILD_TAG : 0U);
}

/* The wildcards of a receive whose messages the rule would send to several endpoints. */
MEP_INLINE unsigned mep_rule_excludes(mep_rule_t rule)
{
    return (rule.flags & (MEP_RULE_BY_PEER | MEP_RULE_NEAR_ONLY) ? MEP_WILD_SOURCE : 0U) |
           (rule.divisor ? MEP_WILD_TAG : 0U);
}

/* Ranks are those in the communicator, which has `size` of them. */
typedef struct {
    int source, dest, tag, size;
} mep_rule_input_t;

/* How many endpoints after home a message goes, before wrapping around. */
MEP_INLINE uint32_t mep_rule_apply(mep_rule_t rule, mep_rule_input_t address)
{
    uint32_t key = (uint32_t)address.tag;

    /* The usual rule takes the whole tag, and nothing else. */
    if (MEP_LIKELY(
            (mep_rule_bits(rule) & ~mep_rule_bits((mep_rule_t){.flags = MEP_RULE_NUMBERED})) ==
            mep_rule_bits((mep_rule_t){.divisor = 1})))
        return key;
    key = rule.divisor ? key / rule.divisor : 0;
    if (rule.modulus)
        key %= rule.modulus;
    if (rule.flags & MEP_RULE_BY_PEER) {
        uint32_t source = (uint32_t)address.source, dest = (uint32_t)address.dest;
        uint32_t peer = rule.flags & MEP_RULE_BY_PAIR ? dest + source
                        : dest >= source              ? dest - source
                                                      : dest + (uint32_t)address.size - source;

        key += peer * MEP_MAX(rule.modulus, 1U);
    }
    return key + rule.offset;
}

#endif
