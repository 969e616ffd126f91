/* The text of /proc/PID/smaps, taken in pieces of any size and in fixed memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SMAPS_MAX_LINE 4352 /* a path's worth; the rest of a longer line is dropped */

typedef enum {
    BACKING_NONE,  /* private, anonymous and unnamed */
    BACKING_OTHER, /* anonymous, but named or shared: [heap], [anon:NAME] */
    BACKING_MAIN_STACK,
    BACKING_DOUBLE_MAPPER, /* the runtime's code and loader heaps, under W^X */
    BACKING_SEGMENTS_GC,   /* libclrgc.so, the GC without regions */
    BACKING_FILE,
} mapping_backing;

typedef struct {
    uint64_t start, end;
    uint64_t bytes; /* resident or swapped out */
    mapping_backing backing;
    const char *name; /* the target's text, perhaps cut; valid only during the callback */
    bool accessible, executable, is_shared;
    bool undumped;      /* dd: the runtime marks what it has reserved and not committed */
    bool unaccounted;   /* nr: as glibc's arenas are */
    bool no_huge_pages; /* nh: as stacks are, since Linux 6.7 */
    bool holds_guard;   /* gu: a guard page that is not a mapping of its own */
} mapping;

static inline uint64_t mapping_size(const mapping *area) {
    return area->end - area->start;
}

static inline bool mapping_is_runtime_reserve(const mapping *area) {
    return area->backing == BACKING_NONE && !area->accessible && area->undumped;
}

/* Set the first two fields and zero the rest. Mappings come in order, and never overlap. */
typedef struct {
    void (*on_mapping)(void *context, const mapping *area);
    void *context;
    mapping current;
    uint64_t reached;
    size_t length;
    char line[SMAPS_MAX_LINE];
    char name[256]; /* of `current` */
} smaps_parser;

void smaps_feed(smaps_parser *parser, const char *text, size_t size);
void smaps_finish(smaps_parser *parser);

/* Feeds it all of a process's "smaps", or of its "maps", which lacks the bytes and the flags. */
bool smaps_read(smaps_parser *parser, int process_folder, const char *name);
