/* Takes a process_cache of .NET processes each second, on the thread pool. */
#pragma once

#include "loop/loop.h"
#include "target/discover.h"

typedef struct process_poller process_poller;

/* After each round, with what is new, if anything. It may take a process over by setting the
 * list's copy of its folder to -1. */
typedef void (*process_poller_callback)(void *context, dotnet_process_list *found);

/* `name` may be NULL. Never calls back before it returns. */
process_poller *process_poller_start(uv_loop_t *loop, const char *name,
                                     process_poller_callback on_round, void *context);

/* Whatever has this pid at the next round is new. */
void process_poller_forget(process_poller *search, pid_t pid);

/* Accepts NULL. */
void process_poller_free(process_poller *search);
