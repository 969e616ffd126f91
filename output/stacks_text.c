#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"
#include "output/stacks_report.h"

#include <inttypes.h>
#include <stdlib.h>

/* JSON has all of each list. */
#define MOST_NAMED_THREADS 6
#define MOST_ITEMS 20
/* Fewer frames of one name are usually overloads, rather than recursion. */
#define LEAST_FOLDED 4

typedef struct {
    buffer *out;
    const stack_summary *summary;
} page;

static void add_count(page to, double count, const char *one, const char *several) {
    buffer_printf(to.out, "%s %s", format_grouped(count).text, count == 1 ? one : several);
}

/* Our own words, and then the target's. */
static void add_named(page to, const char *lead, const char *name) {
    buffer_add_text(to.out, lead);
    text_add_printable(to.out, name);
}

static void add_thread(page to, const char *lead, uint32_t index) {
    const stack_thread *thread = &to.summary->threads.items[index];
    buffer_printf(to.out, "%s%" PRIu64, lead, thread->os_id);
    if (thread->name) {
        add_named(to, " \"", thread->name);
        buffer_add_char(to.out, '"');
    }
}

static void add_threads(page to, const uint32_t *threads, size_t count) {
    for (size_t i = 0; i < count && i < MOST_NAMED_THREADS; i++)
        add_thread(to, i ? ", " : ": ", threads[i]);
    if (count > MOST_NAMED_THREADS)
        buffer_printf(to.out, " and %zu more", count - MOST_NAMED_THREADS);
}

/* The app's innermost method, which is where its author would look. */
static void add_place(page to, uint32_t thread) {
    uint32_t stack = to.summary->threads.items[thread].stack;
    size_t place = stacks_find_apps_frame(to.summary, stack);
    if (!stacks_depth(to.summary, stack))
        return;
    stack_frame frame = stacks_frame_at(to.summary, stack, place == STACKS_NONE ? 0 : place);
    add_named(to, frame.is_guess ? ", perhaps in " : ", in ", frame.name);
    source_line_add_text(to.out, frame.source);
}

static bool is_same_method(stack_frame one, stack_frame other) {
    return one.is_guess == other.is_guess && strcmp(one.name, other.name) == 0;
}

/* Of frames that are shown as one: the line on which all of them that have one agree. */
static source_line common_line(page to, uint32_t stack, size_t first, size_t count) {
    source_line common = {0};
    for (size_t i = first; i < first + count; i++) {
        source_line own = stacks_frame_at(to.summary, stack, i).source;
        if (own.line && common.line &&
            (own.line != common.line || strcmp(own.file, common.file) != 0))
            return (source_line){0};
        common = own.line ? own : common;
    }
    return common;
}

static void add_stack(page to, uint32_t stack, const char *indent) {
    for (size_t i = 0, times = 0, depth = stacks_depth(to.summary, stack); i < depth; i += times) {
        stack_frame frame = stacks_frame_at(to.summary, stack, i);
        for (times = 1; i + times < depth &&
                        is_same_method(stacks_frame_at(to.summary, stack, i + times), frame);)
            times++;
        times = times < LEAST_FOLDED ? 1 : times;
        buffer_add_text(to.out, indent);
        add_named(to, frame.is_apps ? "> " : "  ", frame.name);
        source_line_add_text(to.out, common_line(to, stack, i, times));
        if (times > 1)
            buffer_printf(to.out, " (%zu times)", times);
        buffer_add_text(to.out, frame.is_guess ? " (a guess)\n" : "\n");
    }
}

static void add_rest(page to, size_t count) {
    if (count > MOST_ITEMS)
        buffer_printf(to.out, "  and %zu more, which 'stacks --format json' lists\n",
                      count - MOST_ITEMS);
}

static void add_lock(page to, const char *lead, const held_lock *lock) {
    add_named(to, lead, lock->type);
    buffer_printf(to.out, " 0x%" PRIx64, lock->address);
}

static void add_deadlock(page to, const thread_set *cycle) {
    bool has_timeout = false;
    for (size_t i = 0; i < cycle->count; i++)
        has_timeout |= to.summary->threads.items[cycle->items[i]].has_timeout;
    buffer_printf(to.out, "\nDeadlock of %zu threads%s\n", cycle->count,
                  has_timeout ? ", until a wait times out" : "");
    for (size_t i = 0; i < cycle->count; i++) {
        uint32_t lock = to.summary->threads.items[cycle->items[i]].awaited_lock;
        add_thread(to, "  thread ", cycle->items[i]);
        add_place(to, cycle->items[i]);
        add_lock(to, "\n    waits for ", &to.summary->locks.items[lock]);
        add_thread(to, ", which is held by thread ", cycle->items[(i + 1) % cycle->count]);
        buffer_add_char(to.out, '\n');
    }
}

static void add_finalizer(page to) {
    static const char *const states[] = {[FINALIZER_UNKNOWN] = "cannot be read",
                                         [FINALIZER_IDLE] = "is idle",
                                         [FINALIZER_RUNNING] = "is busy",
                                         [FINALIZER_WAITING] = "is blocked"};
    const stack_summary *summary = to.summary;
    if (summary->finalizer.thread == STACKS_NONE)
        return;
    buffer_printf(to.out, "\nThe finalizer thread, %" PRIu64 ", %s",
                  summary->threads.items[summary->finalizer.thread].os_id,
                  states[summary->finalizer.state]);
    if (summary->finalizer.method)
        add_named(to, " in ", summary->finalizer.method);
    if (summary->finalizer.queued >= 0) {
        buffer_add_text(to.out, "; ");
        add_count(to, summary->finalizer.queued, "object waits for it", "objects wait for it");
    }
    buffer_add_char(to.out, '\n');
}

static void add_held_lock(page to, const held_lock *lock) {
    add_lock(to, "  ", lock);
    if (lock->owner != STACKS_NONE) {
        add_thread(to, " is held by thread ", lock->owner);
        add_place(to, lock->owner);
    } else if (lock->readers) {
        buffer_add_text(to.out, " is held by ");
        add_count(to, lock->readers, "reader", "readers");
    } else {
        buffer_add_text(to.out, " is held by a thread that has ended");
    }
    if (lock->waiter_count) {
        buffer_add_text(to.out, "\n    ");
        add_count(to, lock->waiter_count, "thread waits", "threads wait");
        add_threads(to, lock->waiters, lock->known_waiters);
    }
    buffer_add_char(to.out, '\n');
}

static int by_waiters(const void *left, const void *right) {
    const held_lock *a = left;
    const held_lock *b = right;
    if (a->waiter_count != b->waiter_count)
        return a->waiter_count > b->waiter_count ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static void add_locks(page to, bool with_waiters) {
    held_lock *locks = must_realloc(NULL, to.summary->locks.count, sizeof *locks);
    size_t count = 0;
    for (size_t i = 0; i < to.summary->locks.count; i++)
        if ((to.summary->locks.items[i].waiter_count > 0) == with_waiters)
            locks[count++] = to.summary->locks.items[i];
    qsort(locks, count, sizeof *locks, by_waiters);
    if (count)
        buffer_printf(to.out, "\nLocks that %s for\n",
                      with_waiters ? "threads wait" : "nobody waits");
    for (size_t i = 0; i < count && i < MOST_ITEMS; i++)
        add_held_lock(to, &locks[i]);
    add_rest(to, count);
    free(locks);
}

static void add_exceptions(page to) {
    size_t count = 0;
    for (size_t i = 0; i < to.summary->exceptions.count; i++) {
        const thread_exception *thrown = &to.summary->exceptions.items[i];
        if ((count += !thrown->is_inner) > MOST_ITEMS)
            continue;
        if (!thrown->is_inner)
            add_thread(to, "\nThread ", thrown->thread);
        add_named(to,
                  thrown->is_inner     ? "  caused by "
                  : thrown->is_current ? " is throwing or handling "
                                       : " last threw ",
                  thrown->type);
        if (thrown->message)
            add_named(to, ": ", thrown->message);
        buffer_add_char(to.out, '\n');
        add_stack(to, thrown->stack, "  ");
    }
    add_rest(to, count);
}

static void add_group(page to, const thread_set *group) {
    static const char *const gaps[] = {[STACK_WHOLE] = "",
                                       [STACK_TOO_DEEP] = "    (the outer frames are left out)\n",
                                       [STACK_UNREADABLE] = "    (not all of it can be read)\n"};
    const stack_thread *first = &to.summary->threads.items[group->items[0]];
    size_t moved = 0;
    for (size_t i = 0; i < group->count; i++)
        moved += to.summary->threads.items[group->items[i]].has_moved;
    buffer_add_char(to.out, '\n');
    add_count(to, (double)group->count, "thread", "threads");
    if (!stacks_depth(to.summary, first->stack) && first->gap == STACK_WHOLE)
        buffer_add_text(to.out, " without managed code");
    add_threads(to, group->items, group->count);
    if (moved)
        buffer_printf(to.out, " (%zu moved on meanwhile)", moved);
    buffer_add_char(to.out, '\n');
    add_stack(to, first->stack, "  ");
    buffer_add_text(to.out, gaps[first->gap]);
}

static void add_groups(page to, bool of_the_app) {
    for (size_t i = 0; i < to.summary->groups.count; i++) {
        const thread_set *group = &to.summary->groups.items[i];
        uint32_t stack = to.summary->threads.items[group->items[0]].stack;
        if ((stacks_find_apps_frame(to.summary, stack) != STACKS_NONE) == of_the_app)
            add_group(to, group);
    }
}

static void add_chains(page to, bool of_the_app) {
    size_t count = 0;
    for (size_t i = 0; i < to.summary->chains.count; i++) {
        const async_chain *chain = &to.summary->chains.items[i];
        if ((stacks_find_apps_frame(to.summary, chain->stack) != STACKS_NONE) != of_the_app ||
            ++count > MOST_ITEMS)
            continue;
        buffer_add_char(to.out, '\n');
        add_count(to, (double)chain->count, "async call waits", "async calls wait");
        if (chain->awaited)
            add_named(to, " for ", chain->awaited);
        buffer_add_char(to.out, '\n');
        add_stack(to, chain->stack, "  ");
    }
    add_rest(to, count);
}

static void add_headline(page to, const char *subject) {
    double calls = 0;
    for (size_t i = 0; i < to.summary->chains.count; i++)
        calls += (double)to.summary->chains.items[i].count;
    text_add_printable(to.out, subject);
    buffer_add_text(to.out, ": ");
    add_count(to, (double)to.summary->threads.count, "thread", "threads");
    if (to.summary->has_objects && !to.summary->shortfall[0]) {
        buffer_add_text(to.out, ", ");
        add_count(to, (double)to.summary->locks.count, "held lock, ", "held locks, ");
        add_count(to, calls, "waiting async call", "waiting async calls");
    }
    if (to.summary->shortfall[0])
        add_named(to, "\nIncomplete: ", to.summary->shortfall);
    buffer_add_char(to.out, '\n');
}

void stacks_add_text(buffer *out, const stack_summary *summary, const char *subject) {
    page to = {out, summary};
    bool is_finalizing = summary->finalizer.state >= FINALIZER_RUNNING;
    add_headline(to, subject);
    for (size_t i = 0; i < summary->deadlocks.count; i++)
        add_deadlock(to, &summary->deadlocks.items[i]);
    if (is_finalizing)
        add_finalizer(to);
    add_locks(to, true);
    add_exceptions(to);
    add_groups(to, true);
    add_chains(to, true);
    add_groups(to, false);
    add_chains(to, false);
    add_locks(to, false);
    if (!is_finalizing)
        add_finalizer(to);
}
