/* A process that we start: the launched command, or a hook. Its output never goes to stdout. */
#pragma once

#include "counters/stream.h"
#include "loop/loop.h"

#define CHILD_MAX_LINE 1000

typedef struct child child;

typedef struct {
    char **arguments;
    char **settings;   /* NAME=VALUE, ending in NULL; added to our environment */
    bool own_group;    /* a signal then reaches its children too, and the keyboard's reach none */
    bool is_sheltered; /* the keyboard's signals do not reach it */
    bool reads_stdin;
    const stream *lines; /* takes its output as events; NULL leaves that on our stderr */
    /* `signal` is 0 unless one ended it. The child is freed when this returns. */
    void (*on_exit)(void *context, int code, int signal);
    void *context;
} child_config;

/* By us; as SIGHUP is under nohup. */
bool signal_is_ignored(int number);

child *child_spawn(uv_loop_t *loop, const child_config *config, error *err);
pid_t child_pid(const child *started);
void child_send_signal(child *started, int signal);
/* Frees it and lets it run on. `on_exit` never comes. */
void child_abandon(child *started);
