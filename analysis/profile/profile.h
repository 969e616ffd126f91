/* A profile: a call tree with weights, or a list of GCs. Names are the target's text. */
#pragma once

#include "base/buffer.h"
#include "base/format.h"
#include "counters/gc_events.h"

#define PROFILE_MAX_DEPTH 512 /* methods in a stack */

typedef enum {
    PROFILE_CPU,
    PROFILE_ALLOC,
    PROFILE_EXCEPTIONS,
    PROFILE_GC,
    PROFILE_NATIVE_CPU, /* these two are from the kernel's sampler */
    PROFILE_NATIVE_ALLOC,
    PROFILE_ASSEMBLIES,
    PROFILE_THREADS, /* that are started */
    PROFILE_NONE,    /* it has only the counts of its events */
    PROFILE_ANY,     /* to ask for the first of these that the trace has */
} profile_kind;

static inline bool profile_is_native(profile_kind kind) {
    return kind == PROFILE_NATIVE_CPU || kind == PROFILE_NATIVE_ALLOC;
}

static inline bool profile_is_of_time(profile_kind kind) {
    return kind == PROFILE_CPU || kind == PROFILE_NATIVE_CPU;
}

static inline bool profile_is_of_bytes(profile_kind kind) {
    return kind == PROFILE_ALLOC || kind == PROFILE_NATIVE_ALLOC;
}

static inline bool profile_has_labels(profile_kind kind) {
    return kind == PROFILE_ALLOC || kind == PROFILE_EXCEPTIONS || kind == PROFILE_ASSEMBLIES ||
           kind == PROFILE_THREADS;
}

static inline bool profile_has_stacks(profile_kind kind) {
    return kind != PROFILE_GC && kind < PROFILE_NONE;
}

/* "cpu", "alloc"...; ends with NULL. */
extern const char *const profile_names[];
/* Of weights: "samples", "bytes", or what a profile counts. */
const char *profile_unit(profile_kind kind);

/* Of a profile that has labels. */
typedef struct {
    const char *label, *key; /* "Assembly", and "assembly" */
    const char *place;       /* "Loaded in" */
    const char *unit;        /* "loads" */
    const char *title;       /* "Assemblies loaded" */
} profile_words;
extern const profile_words profile_label_words[PROFILE_NONE];

/* A method, or the type or exception that ends a stack. */
typedef struct {
    char *name;
    char *module;       /* of native code; else NULL */
    char *file;         /* of its source; NULL if that is not known */
    uint64_t address;   /* 0 if it gives none */
    uint32_t line;      /* the heaviest, with what it calls; 0 if unknown */
    uint32_t own_line;  /* the heaviest of `self`, or in native-alloc of `blame` */
    bool is_label;      /* a type or an exception */
    double self, total; /* a method's `self` includes the labels directly under it */
    double blame; /* in native-alloc: of the stacks where it is the first owner's innermost frame */
} profile_frame;

/* In the order in which they are blamed for a stack. */
typedef enum {
    OWNER_APP, /* or a package */
    OWNER_FRAMEWORK,
    OWNER_STUB, /* managed code that the runtime wrote */
    OWNER_NATIVE,
    OWNER_NONE, /* a label, or a stand-in such as "(unknown)" */
} frame_owner;

frame_owner profile_owner_of(const profile_frame *frame);
/* Printable, and with its module: "malloc [libc.so.6]". */
void profile_add_frame_name(buffer *out, const profile_frame *frame);

/* Node 0 is the root and has no frame, so 0 also stands for no child and no sibling. A parent comes
 * before its children, and siblings are in order of name. */
typedef struct {
    uint32_t parent, first_child, next_sibling;
    uint32_t frame;
    uint32_t depth; /* 0 in the root */
    uint32_t line;  /* the heaviest here, in its frame's file; 0 if unknown */
    double self, total;
} call_node;

/* From `time_ns` on, the thread was at this node; at 0 it was waiting, or has ended. */
typedef struct {
    int64_t time_ns; /* since the first sample */
    uint32_t node;
} thread_step;

typedef struct {
    uint64_t id;
    thread_step *items;
    size_t count, capacity;
} thread_timeline;

typedef struct {
    char *provider, *name;
    uint32_t id;
    uint64_t count;
} event_count;

typedef struct {
    profile_kind kind;
    double seconds;
    uint64_t lost_events;
    bool is_cut;
    bool is_absent;  /* the trace has no event of this kind of profile */
    char *remarks;   /* whole lines on its method and what that can get wrong; may be NULL */
    char *only_type; /* as it was asked for; NULL if the allocations of every type are kept */

    profile_frame *frames;
    size_t frame_count;
    call_node *nodes; /* never empty */
    size_t node_count;
    double unnamed;           /* the weight of stacks in which no method has a name */
    double sample_s;          /* of a CPU profile: the time that one sample stands for */
    double waiting;           /* and the samples that were left out */
    bool guesses_waiting;     /* by the top frame, since the runtime does not say */
    thread_timeline *threads; /* if they were asked for */
    size_t thread_count;

    gc_record *collections;
    size_t collection_count;
    int64_t start_ns;

    event_count *events; /* by provider, then by id */
    size_t event_kind_count;
} profile;

/* Accepts NULL. */
void profile_free(profile *found);

typedef enum {
    METHODS_BY_SELF,
    METHODS_BY_TOTAL,
    LABELS_BY_TOTAL,
    METHODS_BY_BLAME,
} frame_order;

double profile_weight_of(const profile_frame *frame, frame_order order);
/* Places in `frames`, the heaviest first, of those with any weight. The caller frees them. */
uint32_t *profile_rank(const profile *found, frame_order order, size_t *count);

#define NO_FRAME UINT32_MAX
/* The nodes in which stacks end, the heaviest first: those through `frame`, or with NO_FRAME all.
 * Returns how many it gives. */
size_t profile_heaviest_stacks(const profile *found, uint32_t frame, uint32_t *nodes, size_t most);

/* As time, as a size or as a count. */
short_text profile_weight_text(const profile *found, double weight);
/* What it holds, in one line without its end. */
void profile_add_headline(buffer *out, const profile *found);
