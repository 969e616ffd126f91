#include "analysis/heap/paths.h"

#include "analysis/heap/type_traits.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    /* The most types in a cycle that is folded, as in a tree whose nodes hold lists of nodes. */
    LONGEST_CYCLE = 4,
    RECENT_COUNT = 1024,
    LOOK_AHEAD = 8,
    /* So many levels of such a width show that many lists are being followed in step. */
    WIDE_LEVEL = 512,
    WIDE_LEVEL_IN_FILES = 4, /* where each list keeps pages of five arrays in use */
    MOST_WIDE_LEVELS = 32,
    LEAST_TO_SORT = 1 << 14,
    WINDOWS = 32,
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
    step_key key;
    uint32_t step; /* 0 while unused */
} recent_step;

#define PUT_OFF UINT32_MAX /* in place of a step */

typedef struct {
    uint32_t object, parent, field;
} put_off_edge;

typedef struct {
    heap_summary *summary;
    size_t capacity;
    known_step *known;
    recent_step recent[RECENT_COUNT]; /* most lookups end here */
    heap_graph *graph;
    graph_tree tree;
    uint32_t *queue, queued, done;
    uint32_t dequeued; /* that are no longer in it */
    uint32_t wide_levels;
    bool *keeps_its_turn; /* by object; NULL while all do */
    struct {
        put_off_edge *items;
        size_t count, capacity;
    } put_off;
} path_finder;

static uint32_t add_step(path_finder *finder, uint32_t parent, uint32_t label, uint32_t field) {
    heap_summary *summary = finder->summary;
    summary->steps = array_reserve(summary->steps, &finder->capacity, summary->step_count + 1,
                                   sizeof(heap_step));
    summary->steps[summary->step_count] =
        (heap_step){.parent = parent, .label = label, .field = field & 0x1fffffff};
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

/* Whether it makes no difference which field leads there, as with a queue's _head and _tail. */
static bool is_within_collection(const heap_summary *summary, step_key key) {
    unsigned parts = TRAIT_PART | TRAIT_NODE;
    return key.from >= summary->root_count && (summary->types[key.type].traits & parts) &&
           (summary->types[summary->steps[key.from].label].traits & (parts | TRAIT_COLLECTION));
}

static const known_step *find_step(path_finder *finder, step_key key) {
    uint32_t field = key.field;
    key.field = is_within_collection(finder->summary, key) ? NO_FIELD : field;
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
        *found = (known_step){.key = key,
                              .step = make_step(finder, (step_key){key.from, key.type, field})};
        HASH_ADD(hh, finder->known, key, sizeof key, found);
    }
    return found;
}

/* Whoever has one timer or one registration can reach all the others in its list, and is not to
 * blame for them. So such a list is entered at its head, if that can be reached at all. */
static bool enters_list_sideways(const heap_summary *summary, step_key key) {
    return (summary->types[key.type].traits & TRAIT_LISTED) && key.from >= summary->root_count &&
           !(summary->types[summary->steps[key.from].label].traits &
             (TRAIT_LISTED | TRAIT_LIST_HEAD));
}

static inline void reach(path_finder *finder, uint32_t object, uint32_t parent, uint32_t step) {
    finder->graph->labels[object] = REACHED | step;
    finder->tree.parents[object] = parent;
    finder->queue[finder->queued++] = object;
}

static __attribute__((noinline)) uint32_t choose_step(path_finder *finder, step_key key) {
    return enters_list_sideways(finder->summary, key) ? PUT_OFF : find_step(finder, key)->step;
}

static __attribute__((noinline)) void put_off(path_finder *finder, put_off_edge edge) {
    *BIG_ARRAY_PUSH(finder->graph->folder, &finder->put_off) = edge;
}

static inline __attribute__((always_inline)) void
visit(path_finder *finder, uint32_t object, uint32_t parent, uint32_t from, uint32_t field) {
    uint32_t *label = &finder->graph->labels[object];
    if (*label & REACHED) {
        if (finder->tree.parents[object] != parent && object != parent)
            finder->tree.is_tangled[object] = finder->tree.is_tangled[parent] = true;
        return;
    }
    step_key key = {from, *label, field};
    recent_step *recent = &finder->recent[(from * 31 + key.type + field * 61) % RECENT_COUNT];
    if (!recent->step || recent->key.from != from || recent->key.type != key.type ||
        recent->key.field != field)
        *recent = (recent_step){key, choose_step(finder, key)};
    if (recent->step == PUT_OFF)
        put_off(finder, (put_off_edge){object, parent, field});
    else
        reach(finder, object, parent, recent->step);
}

static inline void prefetch_object(const path_finder *finder, uint32_t object) {
    __builtin_prefetch(&finder->graph->labels[object], 1);
    __builtin_prefetch(&finder->tree.parents[object], 1);
}

/* The search goes along many lists in step, so each object lies far from the one before it. Each
 * load here needs the one that was asked for LOOK_AHEAD objects ago. */
static inline void look_ahead(const path_finder *finder) {
    const heap_graph *graph = finder->graph;
    const uint32_t *coming = finder->queue + finder->done;
    if (finder->queued - finder->done <= 3 * LOOK_AHEAD)
        return;
    __builtin_prefetch(&graph->first_target[coming[3 * (size_t)LOOK_AHEAD]]);
    __builtin_prefetch(&graph->labels[coming[3 * (size_t)LOOK_AHEAD]]);
    uint32_t edge = graph->first_target[coming[2 * (size_t)LOOK_AHEAD]];
    __builtin_prefetch(&graph->targets[edge]);
    if (graph->fields)
        __builtin_prefetch(&graph->fields[edge]);
    prefetch_object(finder, graph->targets[graph->first_target[coming[LOOK_AHEAD]]]);
}

/* Through a bitmap of all objects. The items of a large collection may lie in any order, and in
 * that of their numbers each is near to the one before. */
static void sort_queue(path_finder *finder) {
    size_t words = finder->graph->count / 64 + 1;
    uint64_t *bits = big_array_new(finder->graph->folder, words, sizeof *bits);
    for (uint32_t i = 0; i < finder->queued; i++)
        bits[finder->queue[i] / 64] |= 1ULL << finder->queue[i] % 64;
    uint32_t *next = finder->queue;
    for (size_t word = 0; word < words; word++)
        for (uint64_t left = bits[word]; left; left &= left - 1)
            *next++ = (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(left);
    big_array_free(bits);
}

static __attribute__((noinline)) bool has_scattered_targets(const heap_graph *graph,
                                                            uint32_t object, uint32_t width) {
    uint32_t jumps = 0;
    for (uint32_t edge = graph->first_target[object] + 1;
         edge < graph->first_target[object + 1] && jumps <= 2 * WINDOWS; edge++)
        jumps += graph->targets[edge] / width != graph->targets[edge - 1] / width;
    return jumps > 2 * WINDOWS;
}

/* In files, a large array whose items lie in no order would cost a read of the disk for each one.
 * So each pass over it takes only the items in one window of the objects. For any other object, one
 * window has them all. */
static inline uint32_t window_width(const heap_graph *graph, uint32_t object) {
    uint32_t width = graph->count / WINDOWS + 1;
    return graph->folder &&
                   graph->first_target[object + 1] - graph->first_target[object] > LEAST_TO_SORT &&
                   has_scattered_targets(graph, object, width)
               ? width
               : graph->count;
}

static void keep_turns_from(path_finder *finder, uint32_t object) {
    for (; !finder->keeps_its_turn[object]; object = finder->tree.parents[object] - 1) {
        finder->keeps_its_turn[object] = true;
        if ((finder->graph->labels[object] & REACHED) || !finder->tree.parents[object])
            return;
    }
}

/* The order of the search matters only on the ways to an object that two others refer to. Until an
 * object is reached, its place in `parents` is free to note one of those, plus 1. */
static void find_turns(path_finder *finder) {
    const heap_graph *graph = finder->graph;
    uint32_t *sources = finder->tree.parents;
    bool *is_contested = big_array_new(graph->folder, graph->count, sizeof(bool));
    for (uint32_t object = 0; object < graph->count; object++) {
        for (uint32_t low = 0, width = window_width(graph, object); low < graph->count;
             low += width) {
            for (uint32_t edge = graph->first_target[object], end = graph->first_target[object + 1];
                 edge < end; edge++) {
                uint32_t target = graph->targets[edge];
                if (target - low >= width || (graph->labels[target] & REACHED))
                    continue;
                if (sources[target] && sources[target] != object + 1)
                    is_contested[object] = is_contested[sources[target] - 1] = true;
                sources[target] = object + 1;
            }
        }
    }
    finder->keeps_its_turn = big_array_new(graph->folder, graph->count, sizeof(bool));
    for (uint32_t object = 0; object < graph->count; object++)
        if (is_contested[object])
            keep_turns_from(finder, object);
    big_array_free(is_contested);
}

/* The queue holds the objects at one distance from the roots, and then those at the next. */
static void begin_level(path_finder *finder) {
    finder->queued -= finder->done;
    for (uint32_t i = 0; i < finder->queued; i++)
        finder->queue[i] = finder->queue[finder->done + i];
    finder->dequeued += finder->done;
    finder->done = 0;
    if (finder->queued > LEAST_TO_SORT + finder->graph->count / 64)
        sort_queue(finder);
    else if (finder->queued >= (finder->graph->folder ? WIDE_LEVEL_IN_FILES : WIDE_LEVEL) &&
             ++finder->wide_levels == MOST_WIDE_LEVELS)
        find_turns(finder);
}

static uint32_t count_reached(const path_finder *finder) {
    return finder->dequeued + finder->queued;
}

static __attribute__((noinline)) void visit_by_windows(path_finder *finder, uint32_t object,
                                                       uint32_t width) {
    const heap_graph *graph = finder->graph;
    uint32_t from = graph_step_of(graph, object);
    for (uint32_t low = 0; low < graph->count; low += width)
        for (uint32_t edge = graph->first_target[object], end = graph->first_target[object + 1];
             edge < end; edge++)
            if (graph->targets[edge] - low < width)
                visit(finder, graph->targets[edge], object, from,
                      graph->fields ? graph->fields[edge] : NO_FIELD);
}

static inline void visit_targets(path_finder *finder, uint32_t object) {
    const heap_graph *graph = finder->graph;
    uint32_t from = graph_step_of(graph, object);
    uint32_t width = window_width(graph, object);
    if (width < graph->count) {
        visit_by_windows(finder, object, width);
        return;
    }
    for (uint32_t edge = graph->first_target[object], end = graph->first_target[object + 1];
         edge < end; edge++) {
        if (end - edge > 2 * LOOK_AHEAD)
            prefetch_object(finder, graph->targets[edge + 2 * LOOK_AHEAD]);
        visit(finder, graph->targets[edge], object, from,
              graph->fields ? graph->fields[edge] : NO_FIELD);
    }
}

/* If no order is needed beneath an object, all of that is done at once, with the end of the queue
 * as a stack. It most often lies together. */
static inline void visit_beneath(path_finder *finder, uint32_t object) {
    bool goes_deep = finder->keeps_its_turn && !finder->keeps_its_turn[object];
    for (uint32_t bottom = finder->queued;; finder->dequeued++) {
        visit_targets(finder, object);
        if (!goes_deep || finder->queued == bottom)
            return;
        object = finder->queue[--finder->queued];
    }
}

static void drain(path_finder *finder) {
    while (finder->done < finder->queued) {
        begin_level(finder);
        for (uint32_t end = finder->queued; finder->done < end; finder->done++) {
            look_ahead(finder);
            visit_beneath(finder, finder->queue[finder->done]);
        }
    }
}

static void search_from(path_finder *finder, size_t first_root, size_t end_root) {
    const heap_graph *graph = finder->graph;
    for (size_t i = first_root; i < end_root; i++)
        visit(finder, graph->roots[i].object, graph->count, graph->roots[i].name, NO_FIELD);
    drain(finder);
    for (size_t i = 0; i < finder->put_off.count; i++) {
        put_off_edge edge = finder->put_off.items[i];
        step_key key = {graph_step_of(graph, edge.parent), graph->labels[edge.object], edge.field};
        if (key.type & REACHED)
            visit(finder, edge.object, edge.parent, key.from, edge.field);
        else
            reach(finder, edge.object, edge.parent, find_step(finder, key)->step);
        drain(finder);
    }
    finder->put_off.count = 0;
}

/* First those that nothing refers to. What is left then lies on cycles. */
static void adopt_orphans(path_finder *finder) {
    heap_graph *graph = finder->graph;
    bool *is_referred_to = big_array_new(graph->folder, graph->count, sizeof(bool));
    for (uint32_t object = 0; object < graph->count; object++)
        for (uint32_t edge = graph->first_target[object];
             !(graph->labels[object] & REACHED) && edge < graph->first_target[object + 1]; edge++)
            is_referred_to[graph->targets[edge]] = true;
    size_t capacity = graph->root_count;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t object = 0; object < graph->count && count_reached(finder) < graph->count;
             object++) {
            if ((graph->labels[object] & REACHED) || (!pass && is_referred_to[object]))
                continue;
            graph->roots = big_array_reserve(graph->folder, graph->roots, &capacity,
                                             graph->root_count + 1, sizeof(graph_root));
            graph->roots[graph->root_count++] = (graph_root){object, ROOT_UNKNOWN};
            search_from(finder, graph->root_count - 1, graph->root_count);
        }
    }
    big_array_free(is_referred_to);
}

graph_tree paths_find(heap_summary *summary, heap_graph *graph) {
    path_finder finder = {
        .summary = summary,
        .graph = graph,
        .tree = {graph_numbers(graph, graph->count),
                 big_array_new(graph->folder, (size_t)graph->count + 1, sizeof(bool))},
        .queue = graph_numbers(graph, graph->count)};
    for (uint32_t name = 0; name < summary->root_count; name++)
        add_step(&finder, name, name, NO_FIELD);
    search_from(&finder, 0, graph->named_roots);
    search_from(&finder, graph->named_roots, graph->sure_roots);
    uint32_t surely_reached = count_reached(&finder);
    search_from(&finder, graph->sure_roots, graph->root_count);
    summary->stack_word_objects = count_reached(&finder) - surely_reached;
    if (count_reached(&finder) < graph->count)
        adopt_orphans(&finder);
    big_array_free(finder.queue);
    big_array_free(finder.put_off.items);
    big_array_free(finder.keeps_its_turn);
    known_step *next = finder.known;
    HASH_CLEAR(hh, finder.known);
    for (known_step *each = next; each; each = next) {
        next = each->hh.next;
        free(each);
    }
    return finder.tree;
}

static bool is_rarer(const heap_step *one, const heap_step *other) {
    return one->count != other->count ? one->count < other->count : one->bytes < other->bytes;
}

size_t paths_to_type(const heap_summary *summary, uint32_t type_id, uint32_t *steps, size_t most) {
    size_t count = 0;
    for (uint32_t step = (uint32_t)summary->root_count; step < summary->step_count; step++) {
        if (summary->steps[step].label != type_id)
            continue;
        size_t place = count < most ? count : most;
        for (; place > 0 && is_rarer(&summary->steps[steps[place - 1]], &summary->steps[step]);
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
    return is_root ? summary->roots[step->label].name : heap_type_of(summary, step->label)->name;
}

const char *path_step_field(const heap_summary *summary, const heap_step *step) {
    return step->field ? interned_text(&summary->field_names, step->field - 1U) : NULL;
}

bool path_is_abridged(const heap_path *path) {
    bool is_abridged = false;
    for (size_t i = 0; i < path->count; i++)
        is_abridged |= path->steps[i]->repeats || (path->steps[i]->is_cut && i + 1 < path->count);
    return is_abridged;
}
