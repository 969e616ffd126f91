/* `clrwatch serve` on a port of its own, and a client for it. */
#pragma once

#include "support/live.h"

typedef struct {
    child *process;
    int port;
} service;

/* With no target it would attach to other tests' processes: give one, or a pid namespace. */
#define SERVE(...) service_of(CLRWATCH("serve", "--listen", "127.0.0.1:0", QUICKLY, __VA_ARGS__))

/* Waits until it has said where it listens. */
service service_of(child *process);

int connect_to_port(int port);

/* Sends `request`, and gives all that comes until the server closes. */
const char *exchange(int port, const char *request);
const char *read_until_closed(int fd);

/* The body of a GET, whatever its status. */
const char *fetch(int port, const char *path);
const char *scrape(service server);

/* The value on the line of that metric and pid whose labels end with `more`; NaN if there is none.
 */
double value_in(const char *metrics, const char *name, const char *pid, const char *more);
double value_of(service server, const char *name, const app *target);
double own_value(service server, const char *name);

/* Waits until the runtime's counters have come. */
void await_served(service server, const app *target);

/* Waits until a Shop that allocates has been sampled `count` more times. */
void await_progress(service server, const app *shop, int count);

void check_with_promtool(const char *metrics);
