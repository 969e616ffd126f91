/* What the parts of a watcher share. Private to them. */
#pragma once

#include "base/label_sizes.h"
#include "target/finder.h"
#include "target/launch.h"
#include "watcher/attachment.h"
#include "watcher/watcher.h"

struct watcher {
    uv_loop_t *loop;
    watcher_config config;
    stream *out;
    callback on_finished;
    void *context;
    selection needed;
    series_table *table;
    captures *captures;
    launch *command;
    finder *search;
    attachment *link;
    char name[PROCESS_NAME_SIZE],
        runtime[RUNTIME_VERSION_SIZE]; /* of the latest process; the stream's label points here */
    timer *step, *deadline, *held_look;
    bool ever_live, target_exited, stopping, said_waiting, collected_crashes, finished;
    bool reaches_runtime, keeps_recent;
    int stop_signal;
    uid_t crash_owner;
    error failure;
};

/* From now on, keeps the last ten minutes for what stands beside a capture. */
void watcher_keep_recent(watcher *watch);
