#include "analysis/investigation/culprit.h"

#include "analysis/heap/type_traits.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

/* A method with less of a profile than this is not named. */
#define LEAST_SHARE 0.15

void culprit_forget_methods(culprit *found) {
    for (size_t i = 0; i < found->method_count; i++) {
        free(found->methods[i].name);
        free(found->methods[i].file);
    }
    found->method_count = 0;
}

void culprit_free(culprit *found) {
    free(found->type);
    free(found->holder);
    for (size_t i = 0; i < found->path_count; i++) {
        free(found->path[i].way);
        free(found->path[i].type);
        free(found->path[i].row);
    }
    culprit_forget_methods(found);
    buffer_free(&found->clues);
    *found = (culprit){0};
}

static char *text_or_null(buffer *text) {
    char *kept = text->size ? must_strdup(buffer_text(text)) : NULL;
    buffer_truncate(text, 0);
    return kept;
}

/* A collection that no field has, as a service of dependency injection, is named by its own field.
 */
static void add_inner_holder(buffer *out, const path_lines *lines, uint32_t step) {
    const heap_summary *summary = lines->summary;
    heap_path path = path_of(summary, step);
    size_t at = 1;
    while (at < path.count && path.steps[at] != lines->list.hops[lines->list.holder].step)
        at++;
    while (++at < path.count && path_step_field(summary, path.steps[at])) {
        if (step_traits(summary, path.steps[at]) & (TRAIT_COLLECTION | TRAIT_ARRAY)) {
            buffer_printf(out, "%s.%s", path_step_name(summary, path.steps[at - 1]),
                          path_step_field(summary, path.steps[at]));
            return;
        }
    }
}

void culprit_set_path(culprit *found, const heap_summary *summary, uint32_t step) {
    path_lines path = path_lines_of(summary, step, true);
    buffer text = {0};
    found->type = must_strdup(path_step_name(summary, &summary->steps[step]));
    if (path_owner(&path) && path_holder_field(&path))
        buffer_printf(&text, "%s.%s", path_owner(&path), path_holder_field(&path));
    else
        add_inner_holder(&text, &path, step);
    found->holder = text_or_null(&text);
    for (size_t i = 0; i < path.count && i < PATH_MOST_LINES; i++) {
        culprit_hop *hop = &found->path[found->path_count++];
        path_add_way(&text, &path, &path.lines[i]);
        hop->way = text_or_null(&text);
        hop->type = must_strdup(path_step_name(summary, path.list.hops[path.lines[i].last].step));
        hop->is_own = path_add_row(&text, &path, path_row_count(&path) - path.count + i);
        hop->row = must_strdup(buffer_text(&text));
        buffer_truncate(&text, 0);
    }
    buffer_free(&text);
    for (size_t i = path.list.start; i < path.list.count; i++)
        buffer_printf(&found->clues, "%s%s\n", path.list.hops[i].handlers ? "(handlers) " : "",
                      heap_type_of(summary, path.list.hops[i].step->label)->full_name);
}

static void add_method(culprit *found, const char *name, source_line source) {
    for (size_t i = 0; i < found->method_count; i++)
        if (strcmp(found->methods[i].name, name) == 0)
            return;
    if (found->method_count < CULPRIT_MOST_METHODS)
        found->methods[found->method_count++] = (culprit_method){
            must_strdup(name), source.file && source.line ? must_strdup(source.file) : NULL,
            source.line, found->role};
}

void culprit_add_stack(culprit *found, const stack_summary *stacks, uint32_t stack, size_t most) {
    bool has_app = stacks_find_apps_frame(stacks, stack) != STACKS_NONE;
    for (size_t i = 0, depth = stacks_depth(stacks, stack); i < depth; i++) {
        stack_frame frame = stacks_frame_at(stacks, stack, i);
        buffer_printf(&found->clues, "%s\n", frame.name);
        if (most &&
            (has_app ? frame.is_apps : !text_starts_with(frame.name, "System.Threading."))) {
            add_method(found, frame.name, frame.source);
            most--;
        }
    }
}

/* That of the innermost frame of the first owner; 0 if no frame has one. */
static uint32_t node_to_blame(const profile *samples, uint32_t node) {
    uint32_t blamed = 0;
    frame_owner first = OWNER_NONE;
    for (; node; node = samples->nodes[node].parent) {
        frame_owner owner = profile_owner_of(&samples->frames[samples->nodes[node].frame]);
        blamed = owner < first ? node : blamed;
        first = owner < first ? owner : first;
    }
    return blamed;
}

static void add_node(culprit *found, const profile *samples, uint32_t node) {
    const profile_frame *frame = &samples->frames[samples->nodes[node].frame];
    add_method(found, frame->name, (source_line){frame->file, samples->nodes[node].line});
}

/* With its caller, which is often the one that forgets to free. */
static void add_heaviest_stack(culprit *found, const profile *samples, uint32_t leaf) {
    uint32_t blamed = node_to_blame(samples, leaf);
    uint32_t caller = node_to_blame(samples, samples->nodes[blamed].parent);
    add_node(found, samples, blamed);
    if (caller && profile_owner_of(&samples->frames[samples->nodes[caller].frame]) == OWNER_APP)
        add_node(found, samples, caller);
    for (; leaf; leaf = samples->nodes[leaf].parent)
        buffer_printf(&found->clues, "%s\n", samples->frames[samples->nodes[leaf].frame].name);
}

double culprit_add_profile(culprit *found, const profile *samples, stack_filter counts,
                           const void *context) {
    struct {
        double weight;
        uint32_t heaviest; /* the node at which its heaviest stack ends */
    } *by_frame = must_alloc(samples->frame_count * sizeof *by_frame);
    double sum = 0;
    for (uint32_t leaf = 1; leaf < samples->node_count; leaf++) {
        const call_node *node = &samples->nodes[leaf];
        if (!(node->self > 0) || (counts && !counts(context, samples, node)))
            continue;
        sum += node->self;
        uint32_t blamed = node_to_blame(samples, leaf);
        uint32_t frame = samples->nodes[blamed].frame;
        if (!blamed)
            continue;
        by_frame[frame].weight += node->self;
        if (node->self > samples->nodes[by_frame[frame].heaviest].self)
            by_frame[frame].heaviest = leaf;
    }
    while (found && sum > 0 && found->method_count < CULPRIT_MOST_METHODS) {
        size_t best = 0;
        for (size_t frame = 1; frame < samples->frame_count; frame++)
            best = by_frame[frame].weight > by_frame[best].weight ? frame : best;
        if (by_frame[best].weight < LEAST_SHARE * sum)
            break;
        add_heaviest_stack(found, samples, by_frame[best].heaviest);
        by_frame[best].weight = 0;
    }
    free(by_frame);
    return sum;
}
