/* The wire format between two endpoints, on every transport. Frames arrive whole and in order. */
#ifndef MEP_TRANSPORT_FRAME_H
#define MEP_TRANSPORT_FRAME_H

#include "lib/base/compiler.h"

/* Changes with any layout in lib/transport. Ranks compare it at start-up. */
enum { MEP_WIRE_VERSION = 2 };

/* As the source or tag of a receive. */
enum { MEP_ANY = -1 };

typedef struct {
    uint64_t context;
    int32_t source; /* in the communicator */
    int32_t tag;
} mep_envelope_t;

typedef enum {
    MEP_FRAME_EAGER,        /* a whole message */
    MEP_FRAME_EAGER_FIRST,  /* notice: a message of `bytes` follows at once, in MORE frames */
    MEP_FRAME_EAGER_MIDDLE, /* the next part of it */
    MEP_FRAME_RTS,          /* notice: a message of `bytes` waits at the sender under `ticket` */
    MEP_FRAME_CTS,          /* notice: send `bytes` of `ticket` */
    MEP_FRAME_DATA,         /* the next part of the oldest accepted message */
    MEP_FRAME_CTS_DIRECT,   /* notice: as ACCEPT, but by the transfer that `context` names */
    MEP_FRAME_CANCEL,       /* notice: withdraw `ticket` unless it has been matched */
    MEP_FRAME_CANCELLED,    /* notice: `ticket` is withdrawn */
    MEP_FRAME_THROTTLE,     /* notice: offer messages from now on, as too many are unexpected */
    MEP_FRAME_RESUME,       /* notice: the throttle is lifted */
    MEP_FRAME_CREDIT,       /* notice: the network window has room for `bytes` more */
    MEP_FRAME_PRIVATE       /* a transport's own */
} mep_frame_kind_t;

typedef struct {
    _Atomic uint32_t stamp;  /* the transport's own */
    uint32_t kind_and_bytes; /* kind and payload length; for EAGER, just the length */
    mep_envelope_t envelope;
    char payload[];
} mep_frame_t;

/* The payload of the kinds marked "notice". */
typedef struct {
    uint64_t bytes;
    uint64_t ticket;
} mep_control_t;

_Static_assert(sizeof(mep_frame_t) == 24, "a header and 8 bytes fill half a cache line");

enum { MEP_FRAME_KIND_SHIFT = 24, MEP_FRAME_MAX_PAYLOAD = (1 << MEP_FRAME_KIND_SHIFT) - 1 };

MEP_INLINE uint32_t mep_frame_kind_and_bytes(mep_frame_kind_t kind, size_t bytes)
{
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
