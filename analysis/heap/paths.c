#include "analysis/heap/paths.h"

#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    /* The most types in a cycle that is folded, as in a tree whose nodes hold lists of nodes. */
    LONGEST_CYCLE = 4,
    RECENT_COUNT = 1024,
};

typedef struct {
    uint32_t from, type, field;
} step_key;

typedef struct {
    step_key key;
    uint32_t step;
    UT_hash_handle hh;
} known_step;

typedef struct {
    heap_summary *summary;
    size_t capacity;
    known_step *known;
    const known_step *recent[RECENT_COUNT]; /* most lookups end here */
    const heap_graph *graph;
    uint32_t *steps; /* by object */
    uint32_t *queue, queued, done;
} path_finder;

static uint32_t add_step(path_finder *finder, uint32_t parent, uint32_t label, uint32_t field) {
    heap_summary *summary = finder->summary;
    summary->steps = array_reserve(summary->steps, &finder->capacity, summary->step_count + 1,
                                   sizeof(heap_step));
    summary->steps[summary->step_count] =
        (heap_step){.parent = parent, .label = label, .field = field & 0x3fffffff};
    return (uint32_t)summary->step_count++;
}

/* A cycle of types is folded when it has come twice in full, so that the path shows it once. Fields
 * are ignored here, or a tree would have a path for each sequence of left and right. */
static uint32_t make_step(path_finder *finder, step_key key) {
    heap_step *steps = finder->summary->steps;
    uint32_t places[2 * LONGEST_CYCLE] = {0};
    uint32_t types[2 * LONGEST_CYCLE] = {key.type};
    size_t count = 1;
    for (uint32_t at = key.from; count < ARRAY_LEN(types) && steps[at].parent != at;
         at = steps[at].parent) {
        places[count] = at;
        types[count++] = steps[at].label;
    }
    for (size_t cycle = 1; 2 * cycle <= count; cycle++) {
        if (memcmp(types, types + cycle, cycle * sizeof *types) == 0) {
            steps[places[cycle]].repeats = true;
            return places[cycle];
        }
    }
    return add_step(finder, key.from, key.type, key.field);
}

static size_t depth_of(const heap_step *steps, uint32_t step) {
    size_t depth = 0;
    for (; steps[step].parent != step; step = steps[step].parent)
        depth++;
    return depth;
}

static uint32_t next_step(path_finder *finder, step_key key) {
    const known_step **recent =
        &finder->recent[(key.from * 31 + key.type + key.field * 61) % RECENT_COUNT];
    if (*recent && memcmp(&(*recent)->key, &key, sizeof key) == 0)
        return (*recent)->step;
    known_step *found = NULL;
    HASH_FIND(hh, finder->known, &key, sizeof key, found);
    if (!found) {
        const heap_step *steps = finder->summary->steps;
        size_t depth = depth_of(steps, key.from);
        /* Drop the last step of too long a path, or all but the root if there are too many. */
        if (depth >= HEAP_MAX_PATH || (depth > 0 && HASH_COUNT(finder->known) >= HEAP_MAX_STEPS)) {
            uint32_t shorter = steps[key.from].parent;
            while (depth < HEAP_MAX_PATH && steps[shorter].parent != shorter)
                shorter = steps[shorter].parent;
            finder->summary->steps[shorter].is_cut = true;
            key.from = shorter;
            HASH_FIND(hh, finder->known, &key, sizeof key, found);
        }
    }
    if (!found) {
        found = must_alloc(sizeof *found);
        *found = (known_step){.key = key, .step = make_step(finder, key)};
        HASH_ADD(hh, finder->known, key, sizeof key, found);
    }
    *recent = found;
    return found->step;
}

static void visit(path_finder *finder, uint32_t object, uint32_t from, uint32_t field) {
    if (finder->steps[object] != NO_OBJECT)
        return;
    uint32_t step = finder->steps[object] =
        next_step(finder, (step_key){from, finder->graph->types[object], field});
    finder->summary->steps[step].count++;
    finder->summary->steps[step].bytes += finder->graph->sizes[object];
    finder->queue[finder->queued++] = object;
}

static void search_from(path_finder *finder, size_t first_root, size_t end_root) {
    const heap_graph *graph = finder->graph;
    for (size_t i = first_root; i < end_root; i++)
        visit(finder, graph->roots[i].object, graph->roots[i].name, NO_FIELD);
    for (; finder->done < finder->queued; finder->done++) {
        uint32_t object = finder->queue[finder->done];
        for (uint32_t edge = graph->first_target[object]; edge < graph->first_target[object + 1];
             edge++)
            visit(finder, graph->targets[edge], finder->steps[object],
                  graph->fields ? graph->fields[edge] : NO_FIELD);
    }
}

uint32_t *paths_find(heap_summary *summary, const heap_graph *graph) {
    path_finder finder = {.summary = summary,
                          .graph = graph,
                          .steps = graph_numbers(graph->count),
                          .queue = graph_numbers(graph->count)};
    memset(finder.steps, 0xff, graph->count * sizeof *finder.steps);
    for (uint32_t name = 0; name < summary->root_count; name++)
        add_step(&finder, name, name, NO_FIELD);
    search_from(&finder, 0, graph->named_roots);
    search_from(&finder, graph->named_roots, graph->root_count);
    free(finder.queue);
    known_step *next = finder.known;
    HASH_CLEAR(hh, finder.known);
    for (known_step *each = next; each; each = next) {
        next = each->hh.next;
        free(each);
    }
    return finder.steps;
}

size_t paths_to_type(const heap_summary *summary, uint32_t type_id, uint32_t *steps, size_t most) {
    size_t count = 0;
    for (uint32_t step = (uint32_t)summary->root_count; step < summary->step_count; step++) {
        if (summary->steps[step].label != type_id)
            continue;
        size_t place = count < most ? count : most;
        for (; place > 0 && summary->steps[steps[place - 1]].count < summary->steps[step].count;
             place--)
            if (place < most)
                steps[place] = steps[place - 1];
        if (place < most)
            steps[place] = step;
        count++;
    }
    return count;
}

heap_path path_of(const heap_summary *summary, uint32_t step) {
    heap_path path = {.count = depth_of(summary->steps, step) + 1};
    for (size_t place = path.count; place-- > 0; step = summary->steps[step].parent)
        path.steps[place] = &summary->steps[step];
    return path;
}

const char *path_step_name(const heap_summary *summary, const heap_step *step) {
    bool is_root = step < summary->steps + summary->root_count;
    return is_root ? summary->root_names[step->label] : heap_type_of(summary, step->label)->name;
}

const char *path_step_field(const heap_summary *summary, const heap_step *step) {
    return step->field ? interned_text(&summary->field_names, step->field - 1U) : NULL;
}

void path_add_line(buffer *out, const heap_summary *summary, const heap_path *path, size_t line) {
    const heap_step *step = path->steps[line ? line - 1 : path->count - 1];
    if (!line) {
        double share = step->count / (double)heap_type_of(summary, step->label)->count;
        buffer_printf(out, "%s of them (%.0f%%), %s:", format_grouped(step->count).text,
                      100 * share, format_size((double)step->bytes).text);
        return;
    }
    buffer_add_text(out, line == 1 ? "  " : "    -> ");
    text_add_printable(out, path_step_name(summary, step));
    if (line == 2 && path->steps[0]->label < summary->first_static &&
        strcmp(path_step_name(summary, step), "object[]") == 0)
        buffer_add_text(out, "  (perhaps static fields of a generic class or a thread)");
    if (step->repeats)
        buffer_add_text(out, "  (repeats)");
    if (step->is_cut && line < path->count)
        buffer_add_text(out, "  (and perhaps more steps)");
}

bool path_is_abridged(const heap_path *path) {
    bool is_abridged = false;
    for (size_t i = 0; i < path->count; i++)
        is_abridged |= path->steps[i]->repeats || (path->steps[i]->is_cut && i + 1 < path->count);
    return is_abridged;
}
