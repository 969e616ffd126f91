#include "watcher/fleet/fleet.h"

#include "base/file.h"
#include "base/memory.h"
#include "target/notice.h"
#include "target/process_poller.h"
#include "watcher/fleet/member.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <utlist.h>

/* A runtime compiles its counters' code when we attach, and again some ticks later. All at once,
 * they would take the machine's cores from their own work. */
#define ATTACH_GAP_MS 25

typedef struct place {
    fleet *all;
    pid_t pid;
    uint64_t start_ticks;
    stream out;
    member *one;
    void *joined;
    struct place *prev, *next;
} place;

struct fleet {
    uv_loop_t *loop;
    watcher_config config;
    const stream *notes;
    fleet_callbacks callbacks;
    bool is_of_one;
    process_poller *search;
    place *places;
    int count, most;
    capture_turns turns;
    run_outcome outcome;
    timer *deadline, *finish;
    bool has_looked, said_full, stopping;
};

static bool has_gate(const trigger_config *rules) {
    for (size_t i = 0; i < rules->rule_count; i++)
        if (rules->rules[i].action == ACTION_FAIL)
            return true;
    return false;
}

static void end_at_gate(void *context, const stream_event *event) {
    const place *fired = context;
    if (event->kind == EVENT_FIRED &&
        triggers_gate_has_fired(watcher_rules(member_watcher(fired->one))))
        timer_start(fired->all->deadline, 0);
}

static void on_member_finished(void *context) {
    place *left = context;
    fleet *all = left->all;
    error so_far = all->outcome.failure;
    if (member_watcher(left->one))
        watcher_add_outcome(member_watcher(left->one), &all->outcome);
    /* That one of many could not be reached has been said, and fails nothing but a gate. */
    if (!all->is_of_one)
        all->outcome.failure = so_far;
    if (member_is_unreachable(left->one) && has_gate(&all->config.captures.triggers))
        error_set(&all->outcome.failure, ERROR_NO_DATA,
                  "we never reached %s (pid %d), so --fail-when cannot pass", left->out.target.name,
                  left->pid);
    if (all->search)
        process_poller_forget(all->search, left->pid);
    all->callbacks.on_leave(left->joined);
    member_free(left->one);
    DL_DELETE(all->places, left);
    all->count--;
    free(left);
    if (all->is_of_one || all->stopping)
        fleet_stop(all, 0);
}

static void admit(fleet *all, const dotnet_process *found, uint64_t delay_ms) {
    place *added = must_alloc(sizeof *added);
    added->all = all;
    added->pid = found ? found->process.pid : 0;
    added->start_ticks = found ? found->process.start_ticks : 0;
    added->joined = all->callbacks.on_join(all->callbacks.context, &added->out);
    stream_subscribe(&added->out, (observer){.context = added, .on_event = end_at_gate});
    DL_APPEND(all->places, added);
    all->count++;
    added->one = member_start(all->loop, &all->config, found, delay_ms, &added->out,
                              on_member_finished, added);
}

static bool has_member(const fleet *all, const process *found) {
    for (const place *each = all->places; each; each = each->next)
        if (each->pid == found->pid && each->start_ticks == found->start_ticks)
            return true;
    return false;
}

static void turn_away(fleet *all, pid_t pid) {
    if (!all->said_full)
        notice(all->notes, EVENT_WARNING,
               "some processes are left out: a limit of %d open files has room for %d; raise it "
               "with 'ulimit -n'",
               file_most_open(), all->most);
    all->said_full = true;
    if (has_gate(&all->config.captures.triggers))
        error_set(&all->outcome.failure, ERROR_NO_DATA,
                  "there was no room for process %d, so --fail-when cannot pass", pid);
    process_poller_forget(all->search, pid);
}

static void on_round(void *context, dotnet_process_list *found) {
    fleet *all = context;
    const char *name = all->config.target.text;
    if (!all->has_looked && !found->count)
        notice(all->notes, EVENT_NOTE, "waiting for %s", name ? name : "a .NET process");
    all->has_looked = true;
    for (size_t i = 0; i < found->count; i++) {
        dotnet_process *each = &found->items[i];
        if (has_member(all, &each->process))
            continue;
        if (all->count >= all->most) {
            turn_away(all, each->process.pid);
            continue;
        }
        admit(all, each, i * ATTACH_GAP_MS);
        each->process.folder = -1;
    }
}

static void on_deadline(void *context) {
    fleet_stop(context, 0);
}

static int room_for_members(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    int most = (file_most_open() - FLEET_FDS_SPARE) / FLEET_FDS_EACH;
    return most > 1 ? most : 1;
}

fleet *fleet_start(uv_loop_t *loop, const watcher_config *config, const stream *notes,
                   fleet_callbacks callbacks, error *err) {
    if (captures_are_wanted(&config->captures) &&
        !destination_prepare_folder(config->captures.folder, err))
        return NULL;
    fleet *all = must_alloc(sizeof *all);
    *all = (fleet){.loop = loop, .config = *config, .notes = notes, .callbacks = callbacks};
    all->config.captures.turns = &all->turns;
    all->deadline = timer_new(loop, on_deadline, all);
    all->finish = timer_new(loop, callbacks.on_finished, callbacks.context);
    all->is_of_one = config->target.kind != TARGET_UNSET && config->target.kind != TARGET_NAME;
    if (all->is_of_one) {
        admit(all, NULL, 0);
        return all;
    }
    all->most = room_for_members();
    all->search = process_poller_start(loop, config->target.text, on_round, all);
    watcher_advise_on_interval(config, notes);
    if (config->duration_s > 0)
        timer_start(all->deadline, ns_to_delay_ms(seconds_to_ns(config->duration_s)));
    return all;
}

void fleet_free(fleet *all) {
    timer_free(all->deadline);
    timer_free(all->finish);
    free(all);
}

void fleet_stop(fleet *all, int signal) {
    process_poller_free(all->search);
    all->search = NULL;
    if (!signal && !all->stopping && fleet_captures_waiting(all))
        notice(all->notes, EVENT_NOTE,
               "ending after the captures that are due; a signal skips those that wait");
    for (place *each = all->places; each && (signal || !all->stopping); each = each->next)
        member_stop(each->one, signal);
    all->stopping = true;
    if (!all->places)
        timer_start(all->finish, 0);
}

static void for_each_watcher(const fleet *all, void (*act)(watcher *watch)) {
    for (const place *each = all->places; each; each = each->next)
        if (member_watcher(each->one))
            act(member_watcher(each->one));
}

void fleet_pause(fleet *all) {
    for_each_watcher(all, watcher_pause);
}

void fleet_resume(fleet *all) {
    for_each_watcher(all, watcher_resume);
}

const char *fleet_abandon(fleet *all) {
    const char *left_behind = NULL;
    for (const place *each = all->places; each; each = each->next) {
        watcher *watch = member_watcher(each->one);
        const char *its = watch ? watcher_abandon(watch, &all->outcome) : NULL;
        left_behind = its ? its : left_behind;
    }
    return left_behind;
}

run_outcome *fleet_outcome(fleet *all) {
    return &all->outcome;
}

size_t fleet_captures_waiting(const fleet *all) {
    return turns_count_waiting(&all->turns);
}
