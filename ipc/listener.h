/* A diagnostic port: a socket of ours that runtimes connect to. By default each waits there
 * before Main, so every runtime that nobody adopts is resumed at once. */
#pragma once

#include "ipc/channel.h"

#include <sys/socket.h>

#define LISTENER_MAX_GREETINGS 256

typedef struct ipc_listener ipc_listener;

/* Returns true to adopt the runtime, which then is the caller's to resume and to release. */
typedef bool (*listener_callback)(void *context, ipc_channel *channel, struct ucred peer);

/* Replaces a socket that a killed run left at `path`, and nothing else. */
ipc_listener *listener_open(uv_loop_t *loop, const char *path, listener_callback on_runtime,
                            void *context, error *err);
void listener_release(ipc_listener *listener, const ipc_channel *channel);

/* Has a released runtime count as turned down. */
void listener_put_back(ipc_listener *listener, const ipc_channel *channel);

/* Calls back for the runtimes that were turned down and still run, newest first, until one is
 * adopted. */
void listener_offer_again(ipc_listener *listener);

/* Frees every channel, and removes the socket. Accepts NULL. */
void listener_close(ipc_listener *listener);
