/* A server on a loopback port, and clients of it, all in the test's own thread. No timeout fires
 * unless the test shortens it. Each wait turns the loop until its condition holds. */
#pragma once

#include "output/http/server.h"

enum {
    /* The size of /big: more than the server holds, and than a socket takes unread. */
    RIG_BIG_BYTES = 2 * HTTP_MAX_HELD_BYTES,
};

/* It answers /big, leaves /missing alone, and gives any other path back as the body. */
typedef struct {
    uv_loop_t loop;
    http_server *server;
    http_timeouts timeouts;
} http_rig;

typedef struct {
    int fd;
    buffer unread;
    buffer head, body; /* of the last response */
    bool ended, was_reset;
} rig_client;

extern http_rig rig;

void http_rig_start(void);

/* Frees the clients too, and fails if the server left a handle on the loop. */
void http_rig_stop(void);

/* Takes one turn of the loop. Fails the test if that has gone on for minutes. */
void rig_turn(void);
void rig_turn_for(uint64_t ms);
http_counts rig_counts(void);

#define rig_await(condition)                                                                       \
    while (!(condition))                                                                           \
    rig_turn()
#define rig_set_timeout(name, ms)                                                                  \
    (rig.timeouts.name = (ms), http_server_set_timeouts(rig.server, rig.timeouts))

/* The loop turns only if the socket is full. */
rig_client *rig_connect(void);
void rig_send(rig_client *client, const char *text);

/* Takes what has arrived. False if nothing had. */
bool rig_receive(rig_client *client);

/* Each returns the status of the next response. */
int rig_read_head(rig_client *client);
int rig_read_response(rig_client *client);

/* Asks for `path`, and expects it back. */
void rig_expect_served(rig_client *client, const char *path);

/* Expects an orderly close, with no byte before it. */
void rig_expect_end(rig_client *client);
void rig_expect_big_body(const rig_client *client);
void rig_hang_up(rig_client *client);
