/* What a process's descriptors lead to. */
#pragma once

#include "proc/process.h"

typedef struct {
    void *context;
    /* For each descriptor, in the plural and without what tells it from its like: "TCP connections
     * to 10.0.0.7:5432", "files in /var/log". It holds the target's text. */
    void (*take)(void *context, const char *kind);
} descriptor_listener;

/* Blocks. */
bool descriptors_list(const process *target, descriptor_listener listener, error *err);
