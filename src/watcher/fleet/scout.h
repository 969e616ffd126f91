/* Takes a census of .NET processes each second, on the thread pool. */
#pragma once

#include "ipc/discover.h"
#include "ipc/loop.h"

typedef struct scout scout;

/* After each round, with what is new, if anything. It may take a process over by setting the
 * list's copy of its folder to -1. */
typedef void (*scout_callback)(void *context, dotnet_process_list *found);

/* `name` may be NULL. Never calls back before it returns. */
scout *scout_start(uv_loop_t *loop, const char *name, scout_callback on_round, void *context);

/* Whatever has this pid at the next round is new. */
void scout_forget(scout *search, pid_t pid);

/* Accepts NULL. */
void scout_free(scout *search);
