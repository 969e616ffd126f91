#include "analysis/profile/line_tally.h"

#include "base/memory.h"

#include <stdlib.h>

typedef enum {
    OF_FRAME,
    OF_FRAME_ITSELF,
    OF_NODE,
} tally_kind;

/* It has no padding, since its bytes are compared. */
typedef struct {
    const char *file;
    uint64_t line;
    uint32_t kind, owner;
} tally_key;

static void count_line(line_tally *tally, tally_kind kind, uint32_t owner, source_line source,
                       double weight) {
    tally_key key = {source.file, source.line, kind, owner};
    uint32_t number =
        source.line ? interned_add_up_to(&tally->keys, (span){(const uint8_t *)&key, sizeof key},
                                         LINE_TALLY_MAX_COUNT)
                    : NOT_INTERNED;
    if (number == NOT_INTERNED)
        return;
    tally->weights =
        array_reserve(tally->weights, &tally->capacity, (size_t)number + 1, sizeof weight);
    tally->weights[number] += weight;
}

void line_tally_add(line_tally *tally, const profile *result, uint32_t node,
                    const source_line *lines, size_t count, double weight) {
    const call_node *nodes = result->nodes;
    node = result->frames[nodes[node].frame].is_label ? nodes[node].parent : node;
    /* A full tree has put the stack under "(unknown)". */
    if (nodes[node].depth != count || (count == 1 && !nodes[node].frame))
        return;
    bool has_owner = false;
    for (size_t i = 0; i < count; i++, node = nodes[node].parent) {
        uint32_t frame = nodes[node].frame;
        count_line(tally, OF_FRAME, frame, lines[i], weight);
        count_line(tally, OF_NODE, node, lines[i], weight);
        if (!has_owner && (result->kind != PROFILE_NATIVE_ALLOC ||
                           profile_owner_of(&result->frames[frame]) == OWNER_APP)) {
            has_owner = true;
            count_line(tally, OF_FRAME_ITSELF, frame, lines[i], weight);
        }
    }
}

static tally_key key_at(const line_tally *tally, uint32_t number) {
    tally_key key;
    memcpy(&key, interned_get(&tally->keys, number).data, sizeof key);
    return key;
}

/* Overloads share a frame, and may lie in several files. A frame has one file, so a line of another
 * is left out. */
static void set_line(profile *result, tally_key key) {
    profile_frame *frame =
        &result->frames[key.kind == OF_NODE ? result->nodes[key.owner].frame : key.owner];
    if (key.kind == OF_FRAME) {
        free(frame->file);
        frame->file = must_strdup(key.file);
    }
    uint32_t *line = key.kind == OF_FRAME  ? &frame->line
                     : key.kind == OF_NODE ? &result->nodes[key.owner].line
                                           : &frame->own_line;
    *line = frame->file && strcmp(frame->file, key.file) == 0 ? (uint32_t)key.line : 0;
}

static void set_heaviest(const line_tally *tally, profile *result, tally_kind kind, size_t owners) {
    double *heaviest = must_alloc(owners * sizeof *heaviest);
    for (uint32_t number = 0; number < tally->keys.count; number++) {
        tally_key key = key_at(tally, number);
        if (key.kind == kind && tally->weights[number] > heaviest[key.owner]) {
            heaviest[key.owner] = tally->weights[number];
            set_line(result, key);
        }
    }
    free(heaviest);
}

void line_tally_finish(line_tally *tally, profile *result) {
    set_heaviest(tally, result, OF_FRAME, result->frame_count);
    set_heaviest(tally, result, OF_FRAME_ITSELF, result->frame_count);
    set_heaviest(tally, result, OF_NODE, result->node_count);
    interned_free(&tally->keys);
    free(tally->weights);
    *tally = (line_tally){0};
}
