#include "analysis/stacks/summary.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

/* The first byte of a key in `frames`; the name, a NUL, the line and its file follow. */
enum {
    FRAME_IS_APPS = 1,
    FRAME_IS_GUESS = 2,
};

stack_summary *stack_summary_new(const char *source) {
    stack_summary *summary = must_alloc(sizeof *summary);
    summary->source = source;
    summary->finalizer.thread = STACKS_NONE;
    summary->finalizer.queued = NAN;
    return summary;
}

static void free_sets(thread_sets *sets) {
    for (size_t i = 0; i < sets->count; i++)
        free(sets->items[i].items);
    free(sets->items);
}

void stack_summary_free(stack_summary *summary) {
    if (!summary)
        return;
    for (size_t i = 0; i < summary->locks.count; i++)
        free(summary->locks.items[i].waiters);
    free(summary->threads.items);
    free(summary->locks.items);
    free(summary->exceptions.items);
    free(summary->chains.items);
    free_sets(&summary->groups);
    free_sets(&summary->deadlocks);
    interned_free(&summary->texts);
    interned_free(&summary->frames);
    interned_free(&summary->stacks);
    interned_free(&summary->chain_keys);
    free(summary);
}

const char *stacks_keep_text(stack_summary *summary, const char *text) {
    return interned_text(&summary->texts, interned_add(&summary->texts, span_of_text(text)));
}

static bool is_the_apps(const char *name) {
    static const char *const others[] = {"System.",   "Microsoft.",    "Interop.",
                                         "Internal.", "dynamicClass.", "("};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (text_starts_with(name, others[i]))
            return false;
    return true;
}

uint32_t stacks_add_frame(stack_summary *summary, const char *name, bool is_guess) {
    return stacks_add_frame_at(summary, name, is_guess, (source_line){0});
}

uint32_t stacks_add_frame_at(stack_summary *summary, const char *name, bool is_guess,
                             source_line source) {
    buffer key = {0};
    buffer_add_char(&key, (char)(is_the_apps(name) * FRAME_IS_APPS | is_guess * FRAME_IS_GUESS));
    buffer_add(&key, name, strlen(name) + 1);
    source_line_pack(&key, source);
    uint32_t frame = interned_add(&summary->frames, buffer_span(&key));
    buffer_free(&key);
    return frame;
}

uint32_t stacks_add_stack(stack_summary *summary, const uint32_t *frames, size_t count) {
    return interned_add(&summary->stacks, (span){(const uint8_t *)frames, count * sizeof *frames});
}

void stacks_add_chain(stack_summary *summary, uint32_t stack, const char *awaited) {
    awaited = awaited ? stacks_keep_text(summary, awaited) : NULL;
    const uintptr_t key[] = {stack, (uintptr_t)awaited};
    uint32_t chain = interned_add(&summary->chain_keys, (span){(const uint8_t *)key, sizeof key});
    if (chain == summary->chains.count)
        *(async_chain *)ARRAY_PUSH(&summary->chains) = (async_chain){stack, awaited, 0};
    summary->chains.items[chain].count++;
}

void stacks_set_shortfall(stack_summary *summary, const char *text) {
    if (!summary->shortfall[0])
        text_copy(summary->shortfall, sizeof summary->shortfall, text);
}

size_t stacks_depth(const stack_summary *summary, uint32_t stack) {
    return interned_get(&summary->stacks, stack).size / sizeof(uint32_t);
}

stack_frame stacks_frame_at(const stack_summary *summary, uint32_t stack, size_t place) {
    cursor in = cursor_over(interned_get(&summary->stacks, stack));
    cursor_take(&in, place * sizeof(uint32_t));
    const char *key = interned_text(&summary->frames, cursor_u32(&in));
    const char *name = key + 1;
    return (stack_frame){name, key[0] & FRAME_IS_APPS, key[0] & FRAME_IS_GUESS,
                         source_line_unpack(name + strlen(name) + 1)};
}

size_t stacks_find_apps_frame(const stack_summary *summary, uint32_t stack) {
    for (size_t i = 0, depth = stacks_depth(summary, stack); i < depth; i++)
        if (stacks_frame_at(summary, stack, i).is_apps)
            return i;
    return STACKS_NONE;
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* Stacks with the app's code come first, and empty ones last. */
static uint64_t rank(const stack_summary *summary, uint32_t stack, uint64_t count) {
    uint64_t has_app = stacks_find_apps_frame(summary, stack) != STACKS_NONE;
    uint64_t has_frames = stacks_depth(summary, stack) > 0;
    return has_app << 63 | has_frames << 62 | count;
}

static int by_group_rank(const void *left, const void *right, void *context) {
    const stack_summary *summary = context;
    const thread_set *a = left;
    const thread_set *b = right;
    int order = compare(rank(summary, summary->threads.items[b->items[0]].stack, b->count),
                        rank(summary, summary->threads.items[a->items[0]].stack, a->count));
    return order ? order : compare(a->items[0], b->items[0]);
}

static int by_chain_rank(const void *left, const void *right, void *context) {
    const async_chain *a = left;
    const async_chain *b = right;
    int order = compare(rank(context, b->stack, b->count), rank(context, a->stack, a->count));
    return order ? order : compare(a->stack, b->stack);
}

static void group_threads(stack_summary *summary) {
    interned keys = {0};
    for (uint32_t i = 0; i < summary->threads.count; i++) {
        const uint32_t key[] = {summary->threads.items[i].stack, summary->threads.items[i].gap};
        uint32_t group = interned_add(&keys, (span){(const uint8_t *)key, sizeof key});
        if (group == summary->groups.count)
            ARRAY_PUSH(&summary->groups);
        *(uint32_t *)ARRAY_PUSH(&summary->groups.items[group]) = i;
    }
    interned_free(&keys);
    if (summary->groups.count)
        qsort_r(summary->groups.items, summary->groups.count, sizeof(thread_set), by_group_rank,
                summary);
}

static void list_waiters(stack_summary *summary) {
    for (uint32_t i = 0; i < summary->threads.count; i++) {
        if (summary->threads.items[i].awaited_lock == STACKS_NONE)
            continue;
        held_lock *lock = &summary->locks.items[summary->threads.items[i].awaited_lock];
        lock->waiters = must_realloc(lock->waiters, lock->known_waiters + 1, sizeof i);
        lock->waiters[lock->known_waiters++] = i;
        if (lock->waiter_count < lock->known_waiters)
            lock->waiter_count++;
    }
}

/* A thread that has just been given its lock is still marked as waiting for it. */
static uint32_t awaited_thread(const stack_summary *summary, uint32_t thread) {
    uint32_t lock = summary->threads.items[thread].awaited_lock;
    uint32_t owner = lock == STACKS_NONE ? STACKS_NONE : summary->locks.items[lock].owner;
    return owner == thread ? STACKS_NONE : owner;
}

/* A thread waits for at most one other, so a walk that meets its own mark has found a new cycle. */
static void find_deadlocks(stack_summary *summary) {
    uint32_t *marks = must_alloc(summary->threads.count * sizeof *marks);
    for (uint32_t first = 0; first < summary->threads.count; first++) {
        uint32_t at = first;
        for (; at != STACKS_NONE && !marks[at]; at = awaited_thread(summary, at))
            marks[at] = first + 1;
        if (at == STACKS_NONE || marks[at] != first + 1)
            continue;
        thread_set *cycle = ARRAY_PUSH(&summary->deadlocks);
        for (uint32_t member = at; !cycle->count || member != at;
             member = awaited_thread(summary, member))
            *(uint32_t *)ARRAY_PUSH(cycle) = member;
    }
    free(marks);
}

/* From .NET 9 the runtime calls finalizers from managed code; before, one is the outermost frame.
 * Returns that outermost frame's name, or the name of the one that it calls; else NULL. */
static const char *find_finalizer(const stack_summary *summary, uint32_t stack) {
    size_t depth = stacks_depth(summary, stack);
    if (!depth)
        return NULL;
    const char *outermost = stacks_frame_at(summary, stack, depth - 1).name;
    if (strcmp(outermost, "System.GC.RunFinalizers") == 0)
        return depth > 1 ? stacks_frame_at(summary, stack, depth - 2).name : outermost;
    return text_ends_with(outermost, ".Finalize") ? outermost : NULL;
}

static bool is_waiting(const stack_summary *summary, const stack_thread *thread) {
    const char *top = stacks_frame_at(summary, thread->stack, 0).name;
    return thread->awaited_lock != STACKS_NONE ||
           (!thread->has_moved && text_starts_with(top, "System.Threading.") &&
            (strstr(top, "Wait") || strstr(top, "Sleep") || strstr(top, "Join")));
}

static void judge_finalizer(stack_summary *summary) {
    for (uint32_t i = 0; i < summary->threads.count && summary->finalizer.thread == STACKS_NONE;
         i++)
        if (find_finalizer(summary, summary->threads.items[i].stack))
            summary->finalizer.thread = i;
    if (summary->finalizer.thread == STACKS_NONE)
        return;
    const stack_thread *thread = &summary->threads.items[summary->finalizer.thread];
    summary->finalizer.method = find_finalizer(summary, thread->stack);
    if (stacks_depth(summary, thread->stack))
        summary->finalizer.state =
            is_waiting(summary, thread) ? FINALIZER_WAITING : FINALIZER_RUNNING;
    else if (thread->gap == STACK_WHOLE)
        summary->finalizer.state = FINALIZER_IDLE;
}

void stack_summary_finish(stack_summary *summary) {
    group_threads(summary);
    list_waiters(summary);
    find_deadlocks(summary);
    judge_finalizer(summary);
    if (summary->chains.count)
        qsort_r(summary->chains.items, summary->chains.count, sizeof(async_chain), by_chain_rank,
                summary);
}
