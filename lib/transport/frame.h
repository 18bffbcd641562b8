/* The wire format between two endpoints, on every transport. Frames arrive whole and in order. */
#ifndef MEP_TRANSPORT_FRAME_H
#define MEP_TRANSPORT_FRAME_H

#include "lib/base/assert.h"

/* Changes with any layout in lib/transport. Ranks compare it at start-up. */
enum { MEP_WIRE_VERSION = 5 };

/* As the source or tag of a receive. */
enum { MEP_ANY = -1 };

typedef struct {
    uint64_t context;
    int32_t source; /* in the communicator */
    int32_t tag;
} mep_envelope_t;

/* A message is eager, or goes by rendezvous: RTS (ready to send), CTS (clear to send), then DATA.
 * Order matters: the kinds up to RTS can bring an unexpected message. */
typedef enum {
    MEP_FRAME_EAGER,        /* a whole message */
    MEP_FRAME_NUMBERED,     /* the same, behind its send number */
    MEP_FRAME_EAGER_FIRST,  /* control: a message of `bytes` follows in EAGER_MIDDLE frames */
    MEP_FRAME_EAGER_MIDDLE, /* the next part of it */
    MEP_FRAME_RTS,          /* control: a message of `bytes` waits at the sender as `send_id`;
                               a short one follows in the frame, and its CTS asks for nothing */
    MEP_FRAME_CTS,          /* control: send `send_id` from `start` up to `bytes` */
    MEP_FRAME_DATA,         /* the next part of the message with the oldest CTS */
    MEP_FRAME_CTS_DIRECT,   /* control: as CTS, but by the zero-copy transfer in `context` */
    MEP_FRAME_CANCEL,       /* control: drop the RTS of `send_id` unless it has been matched */
    MEP_FRAME_CANCELLED,    /* control: it has been dropped */
    MEP_FRAME_THROTTLE,     /* control: too many messages are unexpected, so use rendezvous */
    MEP_FRAME_RESUME,       /* control: the throttle is lifted */
    MEP_FRAME_CREDIT,       /* control: the network window has room for `bytes` more */
    MEP_FRAME_PLACED,       /* control: in place of DATA, as `bytes` of it are in the buffer */
    MEP_FRAME_PRIVATE       /* internal to a transport */
} mep_frame_kind_t;

typedef struct {
    _Atomic uint32_t stamp;  /* for the transport: rings publish a frame with it */
    uint32_t kind_and_bytes; /* kind and payload length; for EAGER, just the length */
    mep_envelope_t envelope;
    char payload[];
} mep_frame_t;

/* Of two sends that a program has ordered, the later has the higher number. It keeps their order
 * when they use different endpoints, and is 0 where that is not needed. */
typedef uint64_t mep_send_number_t;

enum { MEP_RTS_MAX_DATA = 512 };

/* The payload of the kinds marked "control". */
typedef struct {
    uint64_t bytes;
    uint64_t send_id; /* the index of the sender's request */
    union {
        mep_send_number_t number;
        uint64_t start; /* of a CTS */
    };
    uint64_t address; /* of the buffer, for lib/endpoint/single_copy.h; or 0 */
} mep_control_t;

_Static_assert(sizeof(mep_frame_t) == 24, "a header and 8 bytes fill half a cache line");

enum { MEP_FRAME_KIND_SHIFT = 24, MEP_FRAME_MAX_PAYLOAD = (1 << MEP_FRAME_KIND_SHIFT) - 1 };

MEP_INLINE uint32_t mep_frame_kind_and_bytes(mep_frame_kind_t kind, size_t bytes)
{
    MEP_ASSERT(kind <= MEP_FRAME_PRIVATE && bytes <= MEP_FRAME_MAX_PAYLOAD);
    return (uint32_t)kind << MEP_FRAME_KIND_SHIFT | (uint32_t)bytes;
}

MEP_INLINE mep_frame_kind_t mep_frame_kind(const mep_frame_t *frame)
{
    return (mep_frame_kind_t)(frame->kind_and_bytes >> MEP_FRAME_KIND_SHIFT);
}

MEP_INLINE size_t mep_frame_bytes(const mep_frame_t *frame)
{
    return frame->kind_and_bytes & MEP_FRAME_MAX_PAYLOAD;
}

#endif
