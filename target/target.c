#include "target/target.h"

#include "base/text.h"
#include "ipc/commands.h"
#include "proc/cgroup.h"
#include "proc/thread_times.h"
#include "target/abilities.h"
#include "target/lookup.h"

#include <assert.h>
#include <math.h>

#define QUESTION_GAP_NS (90 * NS_PER_MS)

static const unsigned allowed_effects[] = {
    [RUNTIME_READY] = IPC_OPENS_COUNTERS | IPC_ENDS_COUNTERS | IPC_OPENS_CAPTURE | IPC_ENDS_CAPTURE,
    [RUNTIME_SUSPENDED_FOR_US] = IPC_OPENS_COUNTERS | IPC_OPENS_CAPTURE,
    [RUNTIME_SUSPENDED_FOR_OTHER] = IPC_NO_SESSION,
    [RUNTIME_RESUMING] = IPC_OPENS_COUNTERS,
    [RUNTIME_STARTING] = IPC_OPENS_COUNTERS | IPC_ENDS_COUNTERS | IPC_ENDS_CAPTURE,
    [RUNTIME_UNANSWERED] = IPC_NO_SESSION,
    [RUNTIME_WALKING] = IPC_OPENS_CAPTURE | IPC_ENDS_CAPTURE,
};

static void on_start_answer(void *context, ipc_answer *answer) {
    target *found = context;
    runtime_info info;
    error failure;
    found->question = NULL;
    found->next_question_ns = clock_steady_ns() + QUESTION_GAP_NS;
    if (!ipc_read_runtime_info(answer, &info, &failure))
        ipc_channel_fail_openings(found->channel, &failure);
    else if (runtime_has_started(found, &info))
        found->phase = RUNTIME_READY;
}

/* The runtime is asked whether it has started only while a request waits for that. */
static bool allows(void *context, ipc_effect effect) {
    target *found = context;
    error state;
    if (!target_check_running(found, &state))
        return state.code == ERROR_EXITED; /* so that the request fails */
    if (allowed_effects[found->phase] & effect)
        return true;
    if ((found->phase == RUNTIME_SUSPENDED_FOR_OTHER || found->phase == RUNTIME_STARTING) &&
        !found->question && clock_steady_ns() >= found->next_question_ns)
        found->question = ipc_ask_runtime_info(found->channel, on_start_answer, found);
    return false;
}

void target_open_gate(target *found, resumer who, bool resumes) {
    found->phase = RUNTIME_READY;
    found->owes_resume = resumes && who != RESUMED_BY_NOBODY && found->runtime.major >= 5;
    if (who != RESUMED_BY_NOBODY && !runtime_has_started(found, &found->runtime))
        found->phase = resumes && who == RESUMED_BY_CLIENT ? RUNTIME_SUSPENDED_FOR_US
                                                           : RUNTIME_SUSPENDED_FOR_OTHER;
    ipc_channel_set_gate(found->channel, allows, found);
}

void target_await_answer(target *found) {
    found->phase = RUNTIME_UNANSWERED;
    ipc_channel_set_gate(found->channel, allows, found);
}

/* The channel of a port outlives the target. */
void target_close_gate(target *found) {
    ipc_cancel(found->question);
    ipc_disown(found->resumption);
    if (!found->channel)
        return;
    ipc_channel_set_gate(found->channel, NULL, NULL);
    ipc_channel_set_busy_probe(found->channel, NULL, NULL);
}

static void on_resumed(void *context, ipc_answer *answer) {
    (void)answer;
    target *found = context;
    found->resumption = NULL;
    if (found->phase == RUNTIME_RESUMING)
        found->phase = RUNTIME_STARTING;
}

void target_resume(target *found) {
    if (!found->owes_resume)
        return;
    found->owes_resume = false;
    found->resumption = ipc_resume_runtime(found->channel, on_resumed, found);
    if (found->phase == RUNTIME_SUSPENDED_FOR_US)
        found->phase = RUNTIME_RESUMING;
}

bool target_is_suspended(const target *found) {
    return found->phase == RUNTIME_SUSPENDED_FOR_US || found->phase == RUNTIME_SUSPENDED_FOR_OTHER;
}

void target_set_walking(target *found, bool is_walking) {
    assert(found->phase == (is_walking ? RUNTIME_READY : RUNTIME_WALKING));
    found->phase = is_walking ? RUNTIME_WALKING : RUNTIME_READY;
}

bool target_has_exited(const target *found) {
    return found->visible && !process_is_alive(&found->process);
}

bool target_check_running(const target *found, error *err) {
    bool is_running = process_is_running(&found->process);
    if (!is_running && target_has_exited(found))
        return fail(err, ERROR_EXITED, "process %d has exited", found->process.pid);
    if (found->visible && cgroup_is_frozen(&found->process))
        return fail(err, ERROR_STOPPED, "process %d is stopped: its cgroup is frozen",
                    found->process.pid) ||
               with_remedy(err, "unpause its container");
    return is_running || lookup_check_running(&found->process, err);
}

bool target_is_busy(const target *found) {
    error stopped;
    return found->visible && threads_are_busy(&found->process) &&
           target_check_running(found, &stopped);
}

headroom target_read_headroom(const target *found) {
    gc_extent gc;
    return found->visible ? headroom_read_with_gc(&found->process, found->runtime.major, &gc)
                          : headroom_unknown();
}

void target_announce(const target *found, label_texts *texts, stream *out) {
    moment now = clock_now();
    target_label label = {.pid = found->process.pid,
                          .name = texts->name,
                          .runtime = texts->runtime,
                          .container = texts->container.text};
    *texts = (label_texts){0};
    text_copy(texts->name, sizeof texts->name, found->who.name);
    text_copy(texts->runtime, sizeof texts->runtime, found->runtime.version);
    if (found->visible) {
        label.started_ms = now.unix_ms - llround(process_age_seconds(&found->process) * 1000);
        texts->container = identity_container(&found->process);
    }
    stream_target(out, label, now);
}
