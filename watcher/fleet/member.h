/* One process of a fleet. Until its runtime answers, the kernel's vitals come all the same, and
 * attaching is tried again and again. */
#pragma once

#include "target/discover.h"
#include "watcher/watcher.h"

typedef struct member member;

/* Takes `found` over, and attaches no sooner than `delay_ms`. With NULL for `found`, it is the
 * config's own target, and a failure to attach is the end. `on_finished` never comes before this
 * returns, and may free the member. */
member *member_start(uv_loop_t *loop, const watcher_config *config, const dotnet_process *found,
                     uint64_t delay_ms, stream *out, callback on_finished, void *context);

/* The stream's series and label go with it. */
void member_free(member *self);

void member_stop(member *self, int signal);

/* NULL between attempts. */
watcher *member_watcher(const member *self);

/* Whether attaching has failed, unless just once, in a process that has gone. */
bool member_is_unreachable(const member *self);
