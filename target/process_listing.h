/* A description of every .NET process in sight. */
#pragma once

#include "base/label_sizes.h"
#include "proc/identity.h"

/* A runtime is asked for its version only when its files do not tell, and gets this long. */
#define LISTING_TIMEOUT_MS 500

typedef struct {
    pid_t pid;
    identity who;
    char runtime[RUNTIME_VERSION_SIZE]; /* empty if unknown */
    identity_label user, container;
    double rss;
} listed_process;

typedef struct {
    listed_process *items;
    size_t count;
} process_listing;

/* Runs a loop of its own. */
process_listing process_listing_read(void);
void process_listing_free(process_listing *found);
