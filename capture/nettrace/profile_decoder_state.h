/* A trace as it came, by addresses. digest.c fills it, and call_tree.c names its stacks. */
#pragma once

#include "analysis/profile/symbols.h"
#include "capture/nettrace/profile_decoder.h"

/* Past these, a new stack or label counts under one that stands for all the rest. */
#define PROFILE_MAX_STACK_BYTES (512U << 20)
#define PROFILE_MAX_LABELS 20000
#define PROFILE_MAX_THREADS 100000
#define PROFILE_MAX_COLLECTIONS 5000000

/* The start of a key in `stacks`; its addresses follow. */
typedef struct {
    uint32_t kind;  /* a profile_kind */
    uint32_t label; /* a number in `labels`; of a CPU sample, its tag */
} stack_head;

enum {
    SAMPLE_OUTSIDE = 1, /* managed code: waiting, or in native code */
    SAMPLE_MANAGED = 2,
    RECENT_STACKS = 4096,
};

typedef struct {
    thread_course course; /* its nodes are numbers in `stacks`, plus 1 */
    int64_t last_ns;
    uint32_t first_stack;
    bool has_moved; /* or was tagged as running */
    double samples;
} sampled_thread;

struct profile_decoder {
    profile_options options;
    uint32_t pointer_size, runtime_major;
    int64_t first_ns, last_ns; /* of the events before the rundown */

    struct digest_kind {
        event_count counted;
        void (*take)(profile_decoder *trace, const nettrace_event *event);
        bool is_timed;
    } * kinds; /* by metadata id */
    size_t kind_capacity;

    symbol_table symbols;
    interned labels, stacks;
    double *weights; /* by stack */
    size_t weight_capacity;
    bool has[PROFILE_NONE];
    struct {
        uint64_t mark;
        stack_head head;
        uint32_t stack;
    } recent[RECENT_STACKS];
    buffer scratch;

    interned thread_ids;
    sampled_thread *threads;
    size_t thread_capacity;
    int64_t first_sample_ns;
    double between_samples_s, sample_pairs;

    gc_tracker *tracker;
    struct {
        gc_record *items;
        size_t count, capacity;
    } collections;
};

/* Fills the frames and nodes. Returns each stack's node, 0 for one that is left out; the caller
 * frees them. */
uint32_t *call_tree_build(profile_decoder *trace, profile *found);
