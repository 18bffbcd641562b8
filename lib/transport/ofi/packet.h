/* Frames as they cross the network: one or more behind a header, each padded to 8 bytes. */
#ifndef MEP_OFI_PACKET_H
#define MEP_OFI_PACKET_H

#include "lib/transport/frame.h"

/* A header alone is a greeting, and takes no sequence number. */
typedef struct {
    uint64_t key;
    uint32_t source;
    uint32_t sequence; /* providers match messages in order, but may complete them out of it */
} mep_packet_t;

MEP_INLINE size_t mep_packet_span(size_t payload)
{
    return mep_align_up(sizeof(mep_frame_t) + payload, 8);
}

/* Whether `bytes` from an unknown sender are a packet of this job, with nothing but whole frames of
 * known kinds. */
bool mep_packet_is_valid(const void *packet, size_t bytes, uint64_t key, int ranks);

#endif
