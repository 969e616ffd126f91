/* The kernel's sampler: one ring buffer for each CPU, and the samples that come through them. */
#pragma once

#include "base/cursor.h"
#include "proc/process.h"

#include <linux/perf_event.h>

#define PERF_MAX_CPUS 1024

/* Its spans last as long as the call that it is passed to. */
typedef struct {
    pid_t pid, thread;
    bool is_in_kernel;
    uint64_t address;                          /* of a page fault */
    uint32_t tag;                              /* that a probe has given it; else 0 */
    uint64_t ip, sp, fp, result, arguments[3]; /* in user space; 0 but on x86-64 */
    span stack;                                /* a copy, from `sp` on */
    span chain; /* 64-bit addresses: `ip`, then the callers that the frame pointers lead to */
} perf_sample;

typedef struct perf_rings perf_rings;

typedef enum {
    RINGS_ON_ITS_CPUS, /* those that any thread of the process may run on now */
    RINGS_ON_ALL_CPUS, /* which takes CAP_PERFMON */
} ring_scope;

/* A refusal names what forbids it, and what to grant. */
perf_rings *perf_rings_open(const process *target, ring_scope scope, error *err);
/* Accepts NULL. */
void perf_rings_close(perf_rings *rings);

size_t perf_rings_count(const perf_rings *rings);
int perf_rings_cpu(const perf_rings *rings, size_t ring);

/* A software event whose samples the rings can parse. With `stack_bytes` of 0 they have no stack.
 */
struct perf_event_attr perf_sampled_event(uint64_t which, uint64_t period, uint32_t stack_bytes);
/* These return a descriptor, or -1 with errno set. The second has that ring's CPU and output. */
int perf_open(struct perf_event_attr *event, pid_t thread, int cpu);
int perf_rings_attach(const perf_rings *rings, size_t ring, struct perf_event_attr *event,
                      pid_t thread);
/* Sets `err` for an event that could not be opened, by errno, and returns false. */
bool perf_explain_refusal(const process *target, error *err);

/* Returns when a ring is filling up, or after that time. `others` may be NULL. */
void perf_rings_wait(const perf_rings *rings, const perf_rings *others, int timeout_ms);
/* Passes on what has come, each sample after those that caused it. */
void perf_rings_drain(perf_rings *rings, void (*take)(void *context, const perf_sample *sample),
                      void *context);
/* Samples for which a ring had no room, or that the kernel held back. */
uint64_t perf_rings_lost(const perf_rings *rings);
