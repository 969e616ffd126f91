#include "base/json.h"
#include "output/stacks_report.h"

#include <inttypes.h>
#include <math.h>

static void open_list(buffer *out, const char *key) {
    json_add_key(out, key);
    buffer_add_char(out, '[');
}

static void open_item(buffer *out) {
    buffer_add_text(out, out->data[out->size - 1] == '[' ? "{" : ",{");
}

static void add_flag(buffer *out, const char *key, bool value) {
    json_add_key(out, key);
    buffer_add_text(out, value ? "true" : "false");
}

static void add_lock_address(buffer *out, const char *key, const stack_summary *summary,
                             uint32_t lock) {
    json_add_key(out, key);
    if (lock == STACKS_NONE)
        buffer_add_text(out, "null");
    else
        buffer_printf(out, "\"0x%" PRIx64 "\"", summary->locks.items[lock].address);
}

static void add_id(buffer *out, const char *key, const stack_summary *summary, uint32_t thread) {
    json_number_member(out, key,
                       thread == STACKS_NONE ? NAN : (double)summary->threads.items[thread].os_id);
}

static void add_ids(buffer *out, const char *key, const stack_summary *summary,
                    const uint32_t *threads, size_t count) {
    open_list(out, key);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%" PRIu64, i ? "," : "", summary->threads.items[threads[i]].os_id);
    buffer_add_char(out, ']');
}

static void add_frames(buffer *out, const stack_summary *summary, uint32_t stack) {
    open_list(out, "frames");
    for (size_t i = 0, depth = stacks_depth(summary, stack); i < depth; i++) {
        stack_frame frame = stacks_frame_at(summary, stack, i);
        open_item(out);
        json_text_member(out, "name", frame.name);
        add_flag(out, "app", frame.is_apps);
        add_flag(out, "guess", frame.is_guess);
        source_line_add_member(out, "source", frame.source);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_thread(buffer *out, const stack_summary *summary, size_t index) {
    const stack_thread *thread = &summary->threads.items[index];
    json_number_member(out, "id", (double)thread->os_id);
    json_number_member(out, "managed_id", thread->managed_id ? (double)thread->managed_id : NAN);
    json_text_member(out, "name", thread->name);
    add_lock_address(out, "waits_for", summary, thread->awaited_lock);
    add_flag(out, "has_timeout", thread->has_timeout);
    add_flag(out, "moved", thread->has_moved);
}

static void add_group(buffer *out, const stack_summary *summary, size_t index) {
    static const char *const gaps[] = {NULL, "too-deep", "unreadable"};
    const thread_set *group = &summary->groups.items[index];
    const stack_thread *first = &summary->threads.items[group->items[0]];
    add_ids(out, "threads", summary, group->items, group->count);
    add_frames(out, summary, first->stack);
    json_text_member(out, "gap", gaps[first->gap]);
}

static void add_deadlock(buffer *out, const stack_summary *summary, size_t index) {
    const thread_set *cycle = &summary->deadlocks.items[index];
    add_ids(out, "threads", summary, cycle->items, cycle->count);
}

static void add_lock(buffer *out, const stack_summary *summary, size_t index) {
    const held_lock *lock = &summary->locks.items[index];
    add_lock_address(out, "address", summary, (uint32_t)index);
    json_text_member(out, "kind", lock->kind);
    json_text_member(out, "type", lock->type);
    add_id(out, "owner", summary, lock->owner);
    json_number_member(out, "readers", lock->readers);
    json_number_member(out, "waiter_count", lock->waiter_count);
    add_ids(out, "waiters", summary, lock->waiters, lock->known_waiters);
}

static void add_exception(buffer *out, const stack_summary *summary, size_t index) {
    const thread_exception *thrown = &summary->exceptions.items[index];
    add_id(out, "thread", summary, thrown->thread);
    add_flag(out, "current", thrown->is_current);
    add_flag(out, "inner", thrown->is_inner);
    json_text_member(out, "type", thrown->type);
    json_text_member(out, "message", thrown->message);
    add_frames(out, summary, thrown->stack);
}

static void add_chain(buffer *out, const stack_summary *summary, size_t index) {
    const async_chain *chain = &summary->chains.items[index];
    json_number_member(out, "count", (double)chain->count);
    json_text_member(out, "awaits", chain->awaited);
    add_frames(out, summary, chain->stack);
}

static void add_finalizer(buffer *out, const stack_summary *summary) {
    static const char *const states[] = {NULL, "idle", "running", "blocked"};
    json_add_key(out, "finalizer");
    buffer_add_char(out, '{');
    add_id(out, "thread", summary, summary->finalizer.thread);
    json_text_member(out, "state", states[summary->finalizer.state]);
    json_text_member(out, "method", summary->finalizer.method);
    json_number_member(out, "queued", summary->finalizer.queued);
    buffer_add_char(out, '}');
}

void stacks_add_json(buffer *out, const stack_summary *summary, const char *subject) {
    const struct {
        const char *key;
        bool is_known; /* else it is null: an empty list would say that there are none */
        size_t count;
        void (*add_members)(buffer *out, const stack_summary *summary, size_t index);
    } lists[] = {
        {"threads", true, summary->threads.count, add_thread},
        {"groups", true, summary->groups.count, add_group},
        {"deadlocks", summary->has_objects, summary->deadlocks.count, add_deadlock},
        {"locks", summary->has_objects, summary->locks.count, add_lock},
        {"exceptions", summary->has_objects, summary->exceptions.count, add_exception},
        {"async", summary->has_objects, summary->chains.count, add_chain},
    };
    buffer_add_char(out, '{');
    json_text_member(out, "subject", subject);
    json_text_member(out, "source", summary->source);
    add_flag(out, "complete", !summary->shortfall[0]);
    json_text_member(out, "shortfall", summary->shortfall[0] ? summary->shortfall : NULL);
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        if (!lists[list].is_known) {
            json_text_member(out, lists[list].key, NULL);
            continue;
        }
        open_list(out, lists[list].key);
        for (size_t i = 0; i < lists[list].count; i++) {
            open_item(out);
            lists[list].add_members(out, summary, i);
            buffer_add_char(out, '}');
        }
        buffer_add_char(out, ']');
    }
    add_finalizer(out, summary);
    buffer_add_text(out, "}\n");
}
