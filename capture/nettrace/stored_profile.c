#include "capture/nettrace/stored_profile.h"

#include "analysis/profile/profile_builder.h"
#include "base/memory.h"
#include "base/utf16.h"

#include <stdlib.h>

#define MOST_FRAMES 4000000
#define MOST_SECONDS 1e9
#define MOST_WEIGHT 1e15

struct stored_profile {
    profile *result;
    profile_builder *builder;
    struct {
        uint32_t *items; /* the builder's number for each of the file's */
        size_t count, capacity;
    } frames;
};

static bool is_within(double value, double most) {
    return value >= 0 && value <= most;
}

static stored_profile *begin(cursor in) {
    span name = cursor_utf16z(&in);
    profile head = {.kind = utf16_equals(name, profile_names[PROFILE_NATIVE_CPU])
                                ? PROFILE_NATIVE_CPU
                                : PROFILE_NATIVE_ALLOC};
    head.seconds = cursor_f64(&in);
    head.sample_s = cursor_f64(&in);
    head.lost_events = cursor_u64(&in);
    span remarks = cursor_utf16z(&in);
    if (in.failed || !utf16_equals(name, profile_names[head.kind]) ||
        !is_within(head.seconds, MOST_SECONDS) || !is_within(head.sample_s, 1))
        return NULL;
    head.remarks = utf16_to_text(remarks);
    stored_profile *stored = must_alloc(sizeof *stored);
    stored->result = must_alloc(sizeof head);
    *stored->result = head;
    stored->builder = profile_builder_new(stored->result);
    return stored;
}

static void add_frame(stored_profile *stored, cursor in) {
    char *name = utf16_to_text(cursor_utf16z(&in));
    char *module = utf16_to_text(cursor_utf16z(&in));
    char *file = utf16_to_text(cursor_utf16z(&in));
    uint32_t line = cursor_u32(&in);
    uint32_t own_line = cursor_u32(&in);
    uint64_t address = cursor_u64(&in);
    uint32_t number = in.failed ? UNKNOWN_FRAME
                                : profile_builder_frame(stored->builder, name,
                                                        *module ? module : NULL, address, line);
    *(uint32_t *)ARRAY_PUSH(&stored->frames) = number;
    profile_frame *frame = &stored->result->frames[number];
    if (*file && !frame->file && number != UNKNOWN_FRAME) {
        frame->file = must_strdup(file);
        frame->own_line = own_line;
    }
    free(name);
    free(module);
    free(file);
}

static void add_stack(stored_profile *stored, cursor in, cursor addresses) {
    double weight = cursor_f64(&in);
    uint32_t frames[PROFILE_MAX_DEPTH] = {UNKNOWN_FRAME};
    size_t count = 0;
    while (addresses.left >= sizeof(uint64_t) && count < PROFILE_MAX_DEPTH) {
        uint64_t place = (cursor_u64(&addresses) - STORED_CODE) / STORED_FRAME_BYTES;
        frames[count++] =
            place < stored->frames.count ? stored->frames.items[place] : UNKNOWN_FRAME;
    }
    if (!(weight > 0 && weight <= MOST_WEIGHT))
        return;
    uint32_t node =
        profile_builder_add_stack(stored->builder, frames, count ? count : 1, NO_FRAME, weight);
    for (call_node *nodes = stored->result->nodes; node; node = nodes[node].parent)
        nodes[node].line = cursor_u32(&in);
}

void stored_profile_add(stored_profile **stored, const nettrace_event *event) {
    uint32_t id = event->metadata->event_id;
    cursor in = cursor_over(event->payload);
    if (!*stored)
        *stored = id == STORED_PROFILE ? begin(in) : NULL;
    else if (id == STORED_FRAME && (*stored)->frames.count < MOST_FRAMES)
        add_frame(*stored, in);
    else if (id == STORED_STACK)
        add_stack(*stored, in, cursor_over(event->stack));
}

profile_kind stored_profile_kind(const stored_profile *stored) {
    return stored->result->kind;
}

profile *stored_profile_finish(stored_profile *stored) {
    if (!stored)
        return NULL;
    profile *result = stored->result;
    profile_builder_finish(stored->builder);
    free(stored->frames.items);
    free(stored);
    return result;
}
