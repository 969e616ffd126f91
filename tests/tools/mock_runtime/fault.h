/* One fault, and how it changes the bytes of one step of the protocol. */
#pragma once

#include "base/buffer.h"

typedef enum {
    STEP_NONE,
    STEP_ADVERTISE,
    STEP_CONNECT, /* the request is never read */
    /* The replies. */
    STEP_INFO,
    STEP_START,
    STEP_STOP,
    STEP_RESUME,
    STEP_DUMP,
    STEP_PERFMAP,
    /* The parts of a stream. */
    STEP_HEADER,
    STEP_METADATA,
    STEP_BLOCK, /* of events, other than the first */
    STEP_RUNDOWN,
    STEP_END,
} protocol_step;

typedef enum {
    FAULT_STALL,
    FAULT_HANG_UP,
    FAULT_NOISE,
    FAULT_TRICKLE, /* the right bytes, one at a time */
    FAULT_DRIP,    /* the largest size, and then a byte now and then for ever */
    FAULT_SIZE,    /* of the message or the block */
    FAULT_STRING,  /* the length of the first one in a description of the process */
    /* In these two the runtime never gets the request. */
    FAULT_LOSE,
    FAULT_REFUSE,
} fault_kind;

typedef struct {
    protocol_step step;
    fault_kind kind;
    long at;          /* bytes that are sent as they are; negative for half of them */
    long by;          /* what is added to a length */
    long skips;       /* times that the step first goes well */
    bool repeats;     /* else it strikes once */
    bool awaits_walk; /* spares what comes before a heap walk is asked for */
    bool mutes;       /* no later request is answered */
} fault;

/* A whole message or object, as the runtime sent it. */
typedef struct {
    protocol_step step;
    buffer bytes;
    size_t size_at, size_width; /* its length field; no width if it has none */
} piece;

typedef struct {
    int client, runtime;
    size_t trickles_left;
    int64_t paced_until_ns;
} link_ends;

/* Each returns false once the connection is over. */
bool send_faithfully(link_ends *ends, span bytes);
bool send_with_fault(link_ends *ends, piece *part, const fault *chosen);

/* Until the client hangs up. */
void send_noise(int client);
void stall(link_ends *ends);

void add_reply_header(buffer *out, bool is_ok, uint16_t payload_size);
