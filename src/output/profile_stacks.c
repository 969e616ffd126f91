/* A profile's stacks for other tools: folded, and Speedscope's JSON. */
#include "output/profile_report.h"

#include "base/clock.h"
#include "base/format.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* In order of name, without recursion; 0 after the last. */
static uint32_t next_node(const profile *found, uint32_t node) {
    if (found->nodes[node].first_child)
        return found->nodes[node].first_child;
    while (node && !found->nodes[node].next_sibling)
        node = found->nodes[node].parent;
    return found->nodes[node].next_sibling;
}

static void hand_over(buffer *out, const profile_report *content) {
    if (content->drain && out->size >= PROFILE_PIECE_BYTES)
        content->drain(content->context, out);
}

/* printf would take most of the time here. */
static void add_whole(buffer *out, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(out, digits + first, sizeof digits - first);
}

/* Calls `add_frame` once for each node, and gives each stack that has weight to `add_stack`. */
static void each_stack(buffer *out, const profile_report *content, char separator,
                       void (*add_frame)(buffer *path, const profile *found, uint32_t frame),
                       void (*add_stack)(buffer *out, const buffer *path, double weight,
                                         bool is_first)) {
    const profile *found = content->found;
    size_t *ends = must_alloc(found->node_count * sizeof *ends); /* of the path, by depth */
    buffer path = {0};
    bool is_first = true;
    for (uint32_t at = next_node(found, 0); at; at = next_node(found, at)) {
        const call_node *node = &found->nodes[at];
        buffer_truncate(&path, ends[node->depth - 1]);
        if (node->depth > 1)
            buffer_add_char(&path, separator);
        add_frame(&path, found, node->frame);
        ends[node->depth] = path.size;
        if (node->self > 0) {
            add_stack(out, &path, node->self, is_first);
            is_first = false;
            hand_over(out, content);
        }
    }
    buffer_free(&path);
    free(ends);
}

static void add_folded_frame(buffer *path, const profile *found, uint32_t frame) {
    size_t start = path->size;
    text_add_printable(path, found->frames[frame].name);
    for (size_t i = start; i < path->size; i++)
        if (path->data[i] == ';')
            path->data[i] = ',';
}

static void add_folded_stack(buffer *out, const buffer *path, double weight, bool is_first) {
    (void)is_first;
    buffer_add(out, path->data, path->size);
    buffer_printf(out, " %.0f\n", weight);
}

void profile_add_folded(buffer *out, const profile_report *content) {
    each_stack(out, content, ';', add_folded_frame, add_folded_stack);
}

static void add_frame_number(buffer *path, const profile *found, uint32_t frame) {
    (void)found;
    add_whole(path, frame);
}

static void add_sample(buffer *out, const buffer *path, double weight, bool is_first) {
    (void)weight;
    buffer_printf(out, "%s\n[%s]", is_first ? "" : ",", path->data);
}

static void add_sampled(buffer *out, const profile_report *content) {
    const profile *found = content->found;
    buffer_printf(out,
                  "{\"type\":\"sampled\",\"name\":\"%s\",\"unit\":\"%s\",\"startValue\":0,"
                  "\"endValue\":%.0f,\"samples\":[",
                  profile_names[found->kind], found->kind == PROFILE_ALLOC ? "bytes" : "none",
                  found->nodes[0].total);
    each_stack(out, content, ',', add_frame_number, add_sample);
    buffer_add_text(out, "],\n\"weights\":[");
    const char *comma = "";
    for (uint32_t at = next_node(found, 0); at; at = next_node(found, at)) {
        if (found->nodes[at].self > 0) {
            buffer_printf(out, "%s%.0f", comma, found->nodes[at].self);
            comma = ",";
        }
    }
    buffer_add_text(out, "]}");
}

static void add_event(buffer *out, bool opens, uint32_t frame, uint64_t at_us) {
    static const char start[] = ",{\"type\":\"O\",\"frame\":";
    bool is_first = out->size && out->data[out->size - 1] == '[';
    buffer_add(out, start + is_first, sizeof start - 1 - is_first);
    out->data[out->size - strlen("O\",\"frame\":")] = opens ? 'O' : 'C';
    add_whole(out, frame);
    buffer_add(out, ",\"at\":", strlen(",\"at\":"));
    add_whole(out, at_us);
    buffer_add_char(out, '}');
}

static uint64_t microseconds_of(const thread_step *step) {
    return (uint64_t)step->time_ns / 1000;
}

/* Closes the frames that a step leaves, and opens those that it enters. */
static void add_course(buffer *out, const profile_report *content, const thread_course *thread,
                       uint32_t *entered) {
    const call_node *nodes = content->found->nodes;
    buffer_printf(out,
                  "{\"type\":\"evented\",\"name\":\"Thread %" PRIu64
                  "\",\"unit\":\"microseconds\",\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64
                  ",\"events\":[",
                  thread->id, microseconds_of(&thread->items[0]),
                  microseconds_of(&thread->items[thread->count - 1]));
    for (size_t i = 0; i < thread->count; i++) {
        uint32_t from = i ? thread->items[i - 1].node : 0;
        uint32_t to = thread->items[i].node;
        size_t count = 0;
        while (from != to) {
            if (nodes[from].depth >= nodes[to].depth) {
                add_event(out, false, nodes[from].frame, microseconds_of(&thread->items[i]));
                from = nodes[from].parent;
            } else {
                entered[count++] = nodes[to].frame;
                to = nodes[to].parent;
            }
        }
        while (count)
            add_event(out, true, entered[--count], microseconds_of(&thread->items[i]));
        hand_over(out, content);
    }
    buffer_add_text(out, "]}");
}

void profile_add_speedscope(buffer *out, const profile_report *content) {
    const profile *found = content->found;
    buffer_add_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\"");
    json_text_member(out, "exporter", "clrwatch " CLRWATCH_VERSION);
    json_text_member(out, "name", content->subject);
    buffer_add_text(out, ",\"activeProfileIndex\":0,\"shared\":{\"frames\":[");
    for (size_t i = 0; i < found->frame_count; i++) {
        buffer_add_text(out, i ? ",\n{" : "\n{");
        json_text_member(out, "name", found->frames[i].name);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]},\"profiles\":[\n");
    uint32_t *entered = must_realloc(NULL, found->node_count, sizeof *entered);
    for (size_t i = 0; i < found->thread_count; i++) {
        buffer_add_text(out, i ? ",\n" : "");
        add_course(out, content, &found->threads[i], entered);
    }
    free(entered);
    if (!found->thread_count)
        add_sampled(out, content);
    buffer_add_text(out, "]}\n");
}
