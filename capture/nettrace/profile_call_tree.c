/* Names the stacks of a trace, and merges them into a tree. */
#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/nettrace/profile_decoder_state.h"

#include <stdlib.h>

/* It tags the samples of a busy thread as outside managed code too. */
#define MISTAGGING_RUNTIME 9
#define MOST_NODES 4000000

typedef enum {
    ROLE_ORDINARY,
    ROLE_PLUMBING, /* the runtime's, on top of the code that matters */
    ROLE_WAITS,    /* as a rule */
    ROLE_BLOCKS,   /* surely: it does nothing else */
} frame_role;

typedef struct {
    frame_role role;
    uint32_t last_stack; /* plus 1, so that recursion counts once */
} frame_notes;

typedef struct {
    profile_decoder *trace;
    profile *found;
    interned names, children;
    frame_notes *notes;
    size_t frame_capacity, note_capacity, node_capacity;
    uint32_t *frame_of_symbol, *frame_of_label; /* plus 1; 0 until it is known */
    uint32_t unknown;
    buffer text;
} tree_builder;

static frame_role role_of(const char *name) {
    static const char *const waits[] = {"Wait",    "Sleep",  "Join",  "Poll",    "Read",
                                        "Receive", "Accept", "Enter", "Connect", "Finaliz"};
    static const char *const blocks[] = {"System.Threading.Thread.Sleep",
                                         "System.Threading.Thread.Join",
                                         "System.Threading.Monitor.Wait",
                                         "System.Threading.Monitor.ObjWait",
                                         "System.Threading.WaitHandle.Wait",
                                         "System.Threading.LowLevelLifoSemaphore.WaitForSignal",
                                         "System.Threading.LowLevelLifoSemaphore.WaitNative"};
    if ((text_starts_with(name, "System.Threading.Thread.") && strstr(name, "PollGC")) ||
        text_starts_with(name, "System.Runtime.EH."))
        return ROLE_PLUMBING;
    for (size_t i = 0; i < ARRAY_LEN(blocks); i++)
        if (text_starts_with(name, blocks[i]))
            return ROLE_BLOCKS;
    bool is_the_frameworks = text_starts_with(name, "System.Threading.") ||
                             text_starts_with(name, "Interop.") ||
                             text_starts_with(name, "System.GC.");
    for (size_t i = 0; i < ARRAY_LEN(waits) && is_the_frameworks; i++)
        if (strstr(name, waits[i]))
            return ROLE_WAITS;
    return strstr(name, "IL_STUB_PInvoke") ? ROLE_WAITS : ROLE_ORDINARY;
}

/* Of the name in `text`. */
static uint32_t find_frame(tree_builder *tree, bool is_label) {
    profile *found = tree->found;
    buffer_add_char(&tree->text, '\0');
    buffer_add_char(&tree->text, (char)is_label);
    uint32_t frame = interned_add(&tree->names, buffer_span(&tree->text));
    if (frame == found->frame_count) {
        found->frames = array_reserve(found->frames, &tree->frame_capacity, ++found->frame_count,
                                      sizeof(profile_frame));
        tree->notes = array_reserve(tree->notes, &tree->note_capacity, found->frame_count,
                                    sizeof(frame_notes));
        found->frames[frame] =
            (profile_frame){.name = must_strdup(tree->text.data), .is_label = is_label};
        tree->notes[frame].role = role_of(tree->text.data);
    }
    buffer_truncate(&tree->text, 0);
    return frame;
}

static uint32_t frame_at(tree_builder *tree, uint64_t address) {
    uint32_t name = symbols_find(&tree->trace->symbols, address);
    if (name == NOT_INTERNED)
        return tree->unknown;
    if (!tree->frame_of_symbol[name]) {
        symbols_add_name(&tree->text, &tree->trace->symbols, name);
        tree->frame_of_symbol[name] = find_frame(tree, false) + 1;
    }
    return tree->frame_of_symbol[name] - 1;
}

static uint32_t frame_of_label(tree_builder *tree, uint32_t label) {
    if (!tree->frame_of_label[label]) {
        const char *text = (const char *)interned_get(&tree->trace->labels, label).data;
        if (tree->found->kind == PROFILE_ALLOC)
            type_name_add(&tree->text, text[0] ? text : "(unknown type)", true);
        else
            buffer_add_text(&tree->text, text);
        tree->frame_of_label[label] = find_frame(tree, true) + 1;
    }
    return tree->frame_of_label[label] - 1;
}

/* Innermost first. */
typedef struct {
    uint32_t frames[PROFILE_MAX_DEPTH];
    size_t count;
    bool had_plumbing;
} named_stack;

/* A return address may be the first byte after its method. */
static void name_stack(tree_builder *tree, cursor in, named_stack *stack) {
    uint32_t size = tree->trace->pointer_size;
    stack->count = 0;
    stack->had_plumbing = false;
    for (uint64_t back = 0; in.left >= size && stack->count < PROFILE_MAX_DEPTH; back = 1) {
        uint32_t frame = frame_at(tree, (size == 8 ? cursor_u64(&in) : cursor_u32(&in)) - back);
        if (!stack->count && tree->notes[frame].role == ROLE_PLUMBING)
            stack->had_plumbing = true;
        else if (frame != tree->unknown || !stack->count ||
                 stack->frames[stack->count - 1] != frame)
            stack->frames[stack->count++] = frame;
    }
    if (!stack->count)
        stack->frames[stack->count++] = tree->unknown;
}

/* A thread that polls for the sampler's own suspension was running. One that wakes during that
 * suspension is tagged as running, though it has only waited. */
static bool was_running(const tree_builder *tree, const named_stack *stack, uint32_t tag) {
    if (tree->notes[stack->frames[0]].role == ROLE_BLOCKS)
        return false;
    if (tag == SAMPLE_MANAGED || stack->had_plumbing)
        return true;
    return tree->found->guesses_waiting && stack->frames[0] != tree->unknown &&
           tree->notes[stack->frames[0]].role != ROLE_WAITS;
}

static uint32_t descend(tree_builder *tree, uint32_t parent, uint32_t frame, uint32_t stack,
                        double weight) {
    profile *found = tree->found;
    const uint32_t key[] = {parent, frame};
    uint32_t node = 1 + interned_add(&tree->children, (span){(const uint8_t *)key, sizeof key});
    if (node == found->node_count) {
        found->nodes = array_reserve(found->nodes, &tree->node_capacity, ++found->node_count,
                                     sizeof(call_node));
        found->nodes[node] =
            (call_node){.parent = parent, .frame = frame, .depth = found->nodes[parent].depth + 1};
    }
    found->nodes[node].total += weight;
    found->frames[frame].total += tree->notes[frame].last_stack == stack + 1 ? 0 : weight;
    tree->notes[frame].last_stack = stack + 1;
    return node;
}

static uint32_t add_stack(tree_builder *tree, uint32_t number) {
    profile *found = tree->found;
    double weight = tree->trace->weights[number];
    cursor in = cursor_over(interned_get(&tree->trace->stacks, number));
    stack_head head = {0};
    cursor_copy(&in, &head, sizeof head);
    if (head.kind != found->kind || !(weight > 0))
        return 0;
    named_stack stack;
    name_stack(tree, in, &stack);
    if (found->kind == PROFILE_CPU && !tree->trace->options.keeps_waiting &&
        !was_running(tree, &stack, head.label)) {
        found->waiting += weight;
        return 0;
    }
    if (found->node_count > MOST_NODES) {
        stack.frames[0] = tree->unknown;
        stack.count = 1;
    }
    uint32_t node = 0;
    for (size_t i = stack.count; i-- > 0;)
        node = descend(tree, node, stack.frames[i], number, weight);
    if (found->kind != PROFILE_CPU)
        node = descend(tree, node, frame_of_label(tree, head.label), number, weight);
    found->frames[stack.frames[0]].self += weight;
    found->nodes[node].self += weight;
    found->nodes[0].total += weight;
    found->unnamed += stack.count == 1 && stack.frames[0] == tree->unknown ? weight : 0;
    return node;
}

static int by_name(const void *left, const void *right, void *context) {
    const profile_frame *frames = context;
    return strcmp(frames[*(const uint32_t *)left].name, frames[*(const uint32_t *)right].name);
}

/* Each frame's nodes are chained, and go to the front of their parents' lists from the last name to
 * the first. */
static void link_siblings(profile *found) {
    uint32_t *order = must_realloc(NULL, found->frame_count, sizeof *order);
    uint32_t *first_node = must_alloc(found->frame_count * sizeof *first_node);
    call_node *nodes = found->nodes;
    for (uint32_t frame = 0; frame < found->frame_count; frame++)
        order[frame] = frame;
    qsort_r(order, found->frame_count, sizeof *order, by_name, found->frames);
    for (uint32_t node = 1; node < found->node_count; node++) {
        nodes[node].next_sibling = first_node[nodes[node].frame];
        first_node[nodes[node].frame] = node;
    }
    for (size_t place = found->frame_count; place-- > 0;) {
        for (uint32_t node = first_node[order[place]], next = 0; node; node = next) {
            next = nodes[node].next_sibling;
            nodes[node].next_sibling = nodes[nodes[node].parent].first_child;
            nodes[nodes[node].parent].first_child = node;
        }
    }
    free(first_node);
    free(order);
}

/* Such a thread is in a lock or in native code, which have no frame of their own. */
static void leave_out_motionless_threads(profile_decoder *trace, profile *found) {
    for (sampled_thread *thread = trace->threads; thread < trace->threads + trace->thread_ids.count;
         thread++) {
        if (thread->has_moved)
            continue;
        trace->weights[thread->first_stack] -= thread->samples;
        found->waiting += thread->samples;
        thread->course.count = 0;
    }
}

uint32_t *call_tree_build(profile_decoder *trace, profile *found) {
    tree_builder tree = {.trace = trace,
                         .found = found,
                         .frame_of_symbol =
                             must_alloc(trace->symbols.names.count * sizeof(uint32_t)),
                         .frame_of_label = must_alloc(trace->labels.count * sizeof(uint32_t))};
    uint32_t *nodes = must_realloc(NULL, trace->stacks.count, sizeof *nodes);
    found->nodes = array_reserve(NULL, &tree.node_capacity, ++found->node_count, sizeof(call_node));
    buffer_add_text(&tree.text, "(unknown)");
    tree.unknown = find_frame(&tree, false);
    found->guesses_waiting = found->kind == PROFILE_CPU &&
                             trace->runtime_major == MISTAGGING_RUNTIME &&
                             !trace->options.keeps_waiting;
    if (found->guesses_waiting && trace->threads)
        leave_out_motionless_threads(trace, found);
    symbols_sort(&trace->symbols);
    for (uint32_t stack = 0; stack < trace->stacks.count; stack++)
        nodes[stack] = add_stack(&tree, stack);
    interned_free(&tree.children);
    interned_free(&tree.names);
    link_siblings(found);
    free(tree.notes);
    free(tree.frame_of_symbol);
    free(tree.frame_of_label);
    buffer_free(&tree.text);
    return nodes;
}
