/* A description of every .NET process in sight. */
#pragma once

#include "base/label_sizes.h"
#include "proc/identity.h"

/* A runtime is asked for its version only when its files do not tell, and gets this long. */
#define SURVEY_TIMEOUT_MS 500

typedef struct {
    pid_t pid;
    identity who;
    char runtime[RUNTIME_VERSION_SIZE]; /* empty if unknown */
    identity_label user, container;
    double rss;
} survey_entry;

typedef struct {
    survey_entry *items;
    size_t count;
} survey;

/* Runs a loop of its own. */
survey survey_take(void);
void survey_free(survey *found);
