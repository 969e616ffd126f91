/* Polls for new .NET processes each second, on the thread pool. */
#pragma once

#include "loop/loop.h"
#include "target/discover.h"

typedef struct process_poller process_poller;

/* After each round, with what is new, if anything. It may take a process over by setting the
 * list's copy of its folder to -1, and may not free the poller. */
typedef void (*process_poller_callback)(void *context, dotnet_process_list *found);

/* `name` may be NULL. Never calls back before it returns. */
process_poller *process_poller_start(uv_loop_t *loop, const char *name,
                                     process_poller_callback on_round, void *context);

/* Whatever has this pid is new, by the round after the next. */
void process_poller_forget(process_poller *self, pid_t pid);

/* Accepts NULL. */
void process_poller_free(process_poller *self);
