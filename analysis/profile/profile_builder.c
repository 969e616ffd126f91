#include "analysis/profile/profile_builder.h"

#include "analysis/interned.h"
#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

#define MOST_NODES 4000000

struct profile_builder {
    profile *result;
    interned frames, children;
    uint64_t stack_count;
    uint64_t *last_stack; /* by frame: the last that added to its total, so recursion counts once */
    size_t frame_capacity, last_stack_capacity, node_capacity, thread_capacity;
    buffer key;
};

static uint32_t find_frame(profile_builder *builder, const char *name, const char *module,
                           profile_frame frame) {
    profile *result = builder->result;
    const uint64_t numbers[] = {frame.address, (uint64_t)frame.line << 1 | frame.is_label};
    buffer_truncate(&builder->key, 0);
    buffer_add(&builder->key, numbers, sizeof numbers);
    buffer_add(&builder->key, name, strlen(name) + 1);
    buffer_add_text(&builder->key, module ? module : "");
    uint32_t number = interned_add(&builder->frames, buffer_span(&builder->key));
    if (number == result->frame_count) {
        result->frames = array_reserve(result->frames, &builder->frame_capacity,
                                       ++result->frame_count, sizeof frame);
        builder->last_stack = array_reserve(builder->last_stack, &builder->last_stack_capacity,
                                            result->frame_count, sizeof(uint64_t));
        frame.name = must_strdup(name);
        frame.module = module ? must_strdup(module) : NULL;
        result->frames[number] = frame;
    }
    return number;
}

uint32_t profile_builder_frame(profile_builder *builder, const char *name, const char *module,
                               uint64_t address, uint32_t line) {
    return find_frame(builder, name, module, (profile_frame){.address = address, .line = line});
}

uint32_t profile_builder_label(profile_builder *builder, const char *name) {
    return find_frame(builder, name, NULL, (profile_frame){.is_label = true});
}

profile_builder *profile_builder_new(profile *result) {
    assert(!result->frames && !result->nodes && !result->threads);
    profile_builder *builder = must_alloc(sizeof *builder);
    builder->result = result;
    result->nodes =
        array_reserve(NULL, &builder->node_capacity, ++result->node_count, sizeof(call_node));
    profile_builder_frame(builder, "(unknown)", NULL, 0, 0);
    return builder;
}

static uint32_t descend(profile_builder *builder, uint32_t parent, uint32_t frame, double weight) {
    profile *result = builder->result;
    assert(frame < result->frame_count);
    const uint32_t key[] = {parent, frame};
    uint32_t node = 1 + interned_add(&builder->children, (span){(const uint8_t *)key, sizeof key});
    if (node == result->node_count) {
        result->nodes = array_reserve(result->nodes, &builder->node_capacity, ++result->node_count,
                                      sizeof(call_node));
        result->nodes[node] =
            (call_node){.parent = parent, .frame = frame, .depth = result->nodes[parent].depth + 1};
    }
    result->nodes[node].total += weight;
    result->frames[frame].total += builder->last_stack[frame] == builder->stack_count ? 0 : weight;
    builder->last_stack[frame] = builder->stack_count;
    return node;
}

static void assign_blame(profile *result, const uint32_t *frames, size_t count, double weight) {
    uint32_t blamed = frames[0];
    frame_owner first = OWNER_NONE;
    for (size_t i = 0; i < count && first != OWNER_APP; i++) {
        frame_owner owner = profile_owner_of(&result->frames[frames[i]]);
        if (owner < first) {
            first = owner;
            blamed = frames[i];
        }
    }
    result->frames[blamed].blame += weight;
}

uint32_t profile_builder_add_stack(profile_builder *builder, const uint32_t *frames, size_t count,
                                   uint32_t label, double weight) {
    static const uint32_t unknown = UNKNOWN_FRAME;
    profile *result = builder->result;
    assert(count >= 1 && count <= PROFILE_MAX_DEPTH && weight > 0);
    if (result->node_count > MOST_NODES) {
        frames = &unknown;
        count = 1;
    }
    builder->stack_count++;
    uint32_t node = 0;
    for (size_t i = count; i-- > 0;)
        node = descend(builder, node, frames[i], weight);
    if (label != NO_FRAME)
        node = descend(builder, node, label, weight);
    result->frames[frames[0]].self += weight;
    if (result->kind == PROFILE_NATIVE_ALLOC)
        assign_blame(result, frames, count, weight);
    result->nodes[node].self += weight;
    result->nodes[0].total += weight;
    result->unnamed += count == 1 && frames[0] == UNKNOWN_FRAME ? weight : 0;
    return node;
}

/* Keeps only the steps that change the node, and only a thread that ran at some time. */
void profile_builder_add_thread(profile_builder *builder, thread_timeline *thread) {
    profile *result = builder->result;
    assert(thread->count && thread->items[thread->count - 1].node == 0);
    size_t count = 0;
    for (size_t i = 0; i < thread->count; i++)
        if (thread->items[i].node != (count ? thread->items[count - 1].node : 0))
            thread->items[count++] = thread->items[i];
    thread->count = count;
    if (count) {
        result->threads = array_reserve(result->threads, &builder->thread_capacity,
                                        result->thread_count + 1, sizeof *thread);
        result->threads[result->thread_count++] = *thread;
    } else {
        free(thread->items);
    }
    *thread = (thread_timeline){0};
}

static int by_name(const void *left, const void *right, void *context) {
    const profile_frame *frames = context;
    return strcmp(frames[*(const uint32_t *)left].name, frames[*(const uint32_t *)right].name);
}

/* Orders siblings by name with one sort, of the frames: each frame's nodes are chained, and then
 * pushed on the front of their parents' lists, from the last name to the first. */
static void link_siblings(profile *result) {
    uint32_t *order = must_realloc(NULL, result->frame_count, sizeof *order);
    uint32_t *first_node = must_alloc(result->frame_count * sizeof *first_node);
    call_node *nodes = result->nodes;
    for (uint32_t frame = 0; frame < result->frame_count; frame++)
        order[frame] = frame;
    qsort_r(order, result->frame_count, sizeof *order, by_name, result->frames);
    for (uint32_t node = 1; node < result->node_count; node++) {
        nodes[node].next_sibling = first_node[nodes[node].frame];
        first_node[nodes[node].frame] = node;
    }
    for (size_t place = result->frame_count; place-- > 0;) {
        for (uint32_t node = first_node[order[place]], next = 0; node; node = next) {
            next = nodes[node].next_sibling;
            nodes[node].next_sibling = nodes[nodes[node].parent].first_child;
            nodes[nodes[node].parent].first_child = node;
        }
    }
    free(first_node);
    free(order);
}

void profile_builder_finish(profile_builder *builder) {
    interned_free(&builder->children);
    interned_free(&builder->frames);
    link_siblings(builder->result);
    free(builder->last_stack);
    buffer_free(&builder->key);
    free(builder);
}
