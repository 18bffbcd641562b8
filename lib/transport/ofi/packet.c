#include "lib/transport/ofi/packet.h"

static bool has_sound_shape(const mep_frame_t *frame)
{
    switch (mep_frame_kind(frame)) {
    case MEP_FRAME_EAGER:
        return true;
    case MEP_FRAME_EAGER_MIDDLE:
    case MEP_FRAME_DATA:
        return mep_frame_bytes(frame) > 0;
    default:
        return mep_frame_kind(frame) < MEP_FRAME_PRIVATE &&
               mep_frame_bytes(frame) == sizeof(mep_control_t);
    }
}

bool mep_packet_is_valid(const void *packet, size_t bytes, uint64_t key, int ranks)
{
    const mep_packet_t *header = packet;
    size_t offset = sizeof *header;

    if (bytes < sizeof *header || header->key != key || header->source >= (uint32_t)ranks)
        return false;
    while (offset + sizeof(mep_frame_t) <= bytes) {
        const mep_frame_t *frame = (const void *)((const char *)packet + offset);

        if (!has_sound_shape(frame))
            return false;
        offset += mep_packet_span(mep_frame_bytes(frame));
    }
    return offset == bytes;
}
