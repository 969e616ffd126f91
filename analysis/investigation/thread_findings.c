/* Deadlocks, starvation, leaked threads and a blocked finalizer, by the stacks. */
#include "analysis/investigation/crowds.h"
#include "analysis/investigation/findings.h"

#include <math.h>

enum {
    FRAMES_NAMED = 3,
    /* In one dump, so many of the pool's threads in one wait are taken for starvation. */
    MANY_BLOCKED = 24,
};

static double growth_of(const history *past, vital_id id) {
    return value_history_latest(&past->vitals[id]) - past->vitals[id].least;
}

bool threads_only_idle(const evidence *known, const history *past) {
    return known->stacks && crowd_of_pool(known->stacks).count < LEAST_COUNT / 2 &&
           growth_of(past, VITAL_THREADS) - growth_of(past, VITAL_THREADPOOL_THREADS) < LEAST_COUNT;
}

static bool is_not_the_pools(const void *context, const profile *samples, const call_node *node) {
    (void)context;
    for (; node->depth; node = &samples->nodes[node->parent])
        if (strstr(samples->frames[node->frame].name, "WorkerThread.CreateWorkerThread") ||
            strstr(samples->frames[node->frame].name, "WorkerThread.MaybeAddWorkingWorker"))
            return false;
    return true;
}

static void blame_crowd(reasoning *self, finding *found, crowd stuck) {
    const stack_summary *stacks = self->known->stacks;
    culprit *blamed = &self->drawn->culprits[found->kind];
    uint32_t awaited = stacks->threads.items[stuck.thread].awaited_lock;
    uint32_t owner = awaited == STACKS_NONE ? STACKS_NONE : stacks->locks.items[awaited].owner;
    const profile *starts = self->known->profiles[STEP_THREAD_STARTS];
    blamed->role = "Started in";
    if (starts && found->kind == KIND_THREAD_LEAK)
        culprit_add_profile(blamed, starts, is_not_the_pools, NULL);
    blamed->role = "Stuck in";
    culprit_add_stack(blamed, stacks, stuck.stack, blamed->method_count ? 1 : FRAMES_NAMED);
    WRITE(found->evidence, "%s threads are at one place.",
          format_grouped((double)stuck.count).text);
    if (owner == STACKS_NONE)
        return;
    uint32_t stack = stacks->threads.items[owner].stack;
    size_t place = stacks_find_apps_frame(stacks, stack);
    culprit_add_stack(blamed, stacks, stack, 1);
    if (place != STACKS_NONE)
        WRITE(found->evidence, "They wait for a lock whose owner is in %.150s.",
              stacks_frame_at(stacks, stack, place).name);
}

static void add_deadlock(reasoning *self) {
    const stack_summary *stacks = self->known->stacks;
    const thread_set *cycle = &stacks->deadlocks.items[0];
    culprit *blamed = &self->drawn->culprits[KIND_DEADLOCK];
    bool has_timeout = false;
    size_t waiters = 0;
    for (size_t i = 0; i < cycle->count; i++)
        has_timeout |= stacks->threads.items[cycle->items[i]].has_timeout;
    if (has_timeout && self->known->deadlock_looks < 2)
        return;
    blamed->role = "Stuck in";
    for (size_t i = 0; i < cycle->count; i++) {
        const stack_thread *thread = &stacks->threads.items[cycle->items[i]];
        culprit_add_stack(blamed, stacks, thread->stack, 1);
        waiters += stacks->locks.items[thread->awaited_lock].waiter_count;
    }
    /* All else that piles up is the work that waits behind it. */
    self->drawn->judged.missing[0] = '\0';
    verdict_drop(&self->context, KIND_STARVATION);
    finding *found = reasoning_add(self, KIND_DEADLOCK, NAN);
    WRITE(found->evidence,
          "Each of %zu threads holds a lock that the next one waits for%s. In all, %s threads wait "
          "for those locks.",
          cycle->count, has_timeout ? ", with a timeout" : "",
          format_grouped((double)(waiters > cycle->count ? waiters : cycle->count)).text);
    WRITE(found->advice, "Take these locks in one order everywhere, or use a single lock. Only a "
                         "restart frees the threads.");
    if (!self->known->is_of_files)
        WRITE(found->next_step, "clrwatch stacks -p %d", self->context.past->pid);
}

/* Without a GC, what it has not finalized yet is not even in its queue. */
static void add_blocked_finalizer(reasoning *self) {
    const stack_summary *stacks = self->known->stacks;
    culprit *blamed = &self->drawn->culprits[KIND_MANAGED_LEAK];
    const finding *earlier = reasoning_find(self, KIND_MANAGED_LEAK);
    bool is_behind_it = earlier && blamed->path_count && blamed->path[0].way &&
                        strstr(blamed->path[0].way, "finaliz");
    double rate = earlier ? earlier->rate : NAN;
    if (!is_behind_it)
        culprit_free(blamed);
    culprit_forget_methods(blamed);
    verdict_drop(&self->context, KIND_MANAGED_LEAK);
    finding *found = reasoning_add(self, KIND_MANAGED_LEAK, is_behind_it ? rate : NAN);
    blamed->role = "Stuck in";
    culprit_add_stack(blamed, stacks, stacks->threads.items[stacks->finalizer.thread].stack,
                      CULPRIT_MOST_METHODS);
    WRITE(found->claim,
          "The finalizer thread is blocked, so no object that has a finalizer is freed.");
    if (self->known->is_of_files)
        WRITE(found->evidence, "It is in a wait inside a finalizer.");
    else
        WRITE(found->evidence, "It was inside one finalizer in %zu looks in a row.",
              self->known->finalizer_looks);
    if (stacks->finalizer.queued > 0)
        WRITE(found->evidence, "%s objects wait for it.",
              format_grouped(stacks->finalizer.queued).text);
    finding_set_memory_limit(&self->context, found, found->rate);
    found->is_urgent = true;
}

static bool is_finalizer_blocked(const evidence *known) {
    const stack_summary *stacks = known->stacks;
    return known->is_of_files
               ? stacks->finalizer.state == FINALIZER_WAITING && stacks->finalizer.queued > 0
               : known->finalizer_looks >= BLOCKED_FINALIZER_LOOKS;
}

/* Calls that await something which never comes pile up with all that they hold. */
static void blame_waiting_calls(reasoning *self, finding *found) {
    const stack_summary *stacks = self->known->stacks;
    const async_chain *most = stacks->chains.items;
    culprit *blamed = &self->drawn->culprits[KIND_MANAGED_LEAK];
    if (!stacks->chains.count || most->count < MANY_BLOCKED ||
        stacks_find_apps_frame(stacks, most->stack) == STACKS_NONE || !blamed->type ||
        !(strstr(blamed->type, "Task") || strstr(blamed->type, "AsyncStateMachineBox")))
        return;
    culprit_forget_methods(blamed);
    blamed->role = "Waiting in";
    culprit_add_stack(blamed, stacks, most->stack, FRAMES_NAMED);
    WRITE(found->evidence, "%s async calls wait at one place, so their callers may hang.",
          format_grouped((double)most->count).text);
}

/* The history misses starvation where the pool adds threads as fast as they block, so that its
 * queue stays empty. It also does where they come out of their waits now and then, so that it adds
 * none. */
static void add_starvation(reasoning *self, crowd stuck) {
    const finding *threads = reasoning_find(self, KIND_THREAD_LEAK);
    const history *past = self->context.past;
    bool is_in_dump = self->known->is_of_files && stuck.count >= MANY_BLOCKED;
    bool piles_up = threads && stuck.count >= LEAST_COUNT &&
                    growth_of(past, VITAL_THREADPOOL_THREADS) > growth_of(past, VITAL_THREADS) / 2;
    bool holds_up_work =
        (double)stuck.count > value_history_latest(&past->vitals[VITAL_THREADPOOL_THREADS]) / 2 &&
        work_stays_queued(&self->context, &(int64_t){0});
    if (!is_in_dump && !piles_up && !holds_up_work)
        return;
    double rate = piles_up ? threads->rate : NAN;
    if (piles_up)
        verdict_drop(&self->context, KIND_THREAD_LEAK);
    finding *found = reasoning_add(self, KIND_STARVATION, rate);
    WRITE(found->claim, "The thread pool's threads are blocked%s.",
          holds_up_work ? ", and work waits for them"
          : piles_up    ? ", so it keeps adding more"
                        : "");
    WRITE(found->advice, "Do not block in work that runs on the pool: await instead.");
}

static void reason_about_pool(reasoning *self) {
    crowd stuck = crowd_of_pool(self->known->stacks);
    if (stuck.count && stuck.waits && !reasoning_find(self, KIND_STARVATION))
        add_starvation(self, stuck);
    finding *starved = reasoning_find(self, KIND_STARVATION);
    if (!starved || !stuck.count)
        return;
    if (stuck.waits) {
        blame_crowd(self, starved, stuck);
        return;
    }
    verdict_drop(&self->context, KIND_STARVATION);
    WRITE(self->drawn->judged.missing, "Work stays queued for the thread pool, but its threads are "
                                       "not waiting, so it may be short of CPU time.");
}

void reason_about_threads(reasoning *self) {
    const stack_summary *stacks = self->known->stacks;
    if (!stacks)
        return;
    reason_about_pool(self);
    if (stacks->deadlocks.count)
        add_deadlock(self);
    if (reasoning_find(self, KIND_MANAGED_LEAK))
        blame_waiting_calls(self, reasoning_find(self, KIND_MANAGED_LEAK));
    if (is_finalizer_blocked(self->known))
        add_blocked_finalizer(self);
    finding *leaked = reasoning_find(self, KIND_THREAD_LEAK);
    crowd grown = leaked ? crowd_that_grew(stacks, self->known->first_stacks) : (crowd){0};
    if (grown.count >= LEAST_COUNT / 2)
        blame_crowd(self, leaked, grown);
    else if (leaked)
        WRITE(leaked->evidence,
              "They do not pile up in managed code, so they may be a native library's.");
}
