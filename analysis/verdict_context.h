/* What the parts of the verdict share while it is made. */
#pragma once

#include "analysis/trend.h"
#include "analysis/verdict.h"

/* More than a thread pool, a connection pool or late loading comes and goes by. */
#define LEAST_COUNT 8
/* The most memory that a leaked assembly, thread or handle is taken to bring with it. */
#define BYTES_PER_LEAKED_ITEM 500e3

typedef struct {
    const history *past;
    int64_t end_ns; /* what comes later is left out */
    verdict *result;
    char stopped_growth[200]; /* growth that has ended, for the summary */
    char doubt[80];           /* on a managed leak, for the summary */
} verdict_context;

/* The caller frees it. */
curve verdict_curve(const verdict_context *context, const value_history *values);
/* The least growth of a size that counts. */
double least_growth_bytes(double level);
/* How long after the start, as in "12 s". */
short_text verdict_elapsed(const verdict_context *context, int64_t time_ns);

/* 0 unless there is such a finding. */
double verdict_rate_of(const verdict_context *context, finding_kind kind);
/* Adds a finding or a note, with no limit yet. */
finding *verdict_add(verdict_context *context, finding_kind kind, int64_t from_ns, int64_t to_ns,
                     double rate);
/* Keeps the limit that is reached first. What is unknown or infinite is ignored. */
void finding_set_limit(finding *found, double seconds_left, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void finding_set_memory_limit(const verdict_context *context, finding *found,
                              double bytes_per_second);

/* Keeps a sentence for the summary if `growth` stopped, and was more than start-up. */
void verdict_note_stopped(verdict_context *context, const char *what, const char *amount,
                          const trend *growth);

#define WRITE(field, ...) text_append(field, sizeof(field), __VA_ARGS__)
/* After a space, unless it is the first. What does not fit is left out whole. */
void text_append(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The parts, each in a file of its name. */
void judge_managed_heap(verdict_context *context);
void judge_resources(verdict_context *context);
void judge_spikes(verdict_context *context);
void judge_health(verdict_context *context);
