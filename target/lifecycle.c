#include "target/lifecycle.h"

#include "base/memory.h"
#include "target/exit_watch.h"
#include "target/notice.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLL_MS = 100,
    RESUME_POLL_MS = 5,
    HELD_POLL_MS = 1000,
    /* How long a start script that has ended may take to bring a runtime up. */
    MAX_DESCENDANT_POLLS = 10000 / POLL_MS,
};

struct lifecycle {
    uv_loop_t *loop;
    lifecycle_config config;
    lifecycle_state state;
    launch *command;
    finder *search;
    target *lent;
    exit_watch *end_of_lent; /* NULL for a target that we cannot see */
    timer *step, *held_poll;
    int descendant_polls, signal;
    int64_t resume_deadline_ns, spared_until_ns;
    bool said_waiting;
    uid_t crash_owner;
    error failure;
};

static void request_step(void *context) {
    timer_start(((lifecycle *)context)->step, 0);
}

bool lifecycle_command_runs(const lifecycle *life) {
    return life->command && life->command->running;
}

static void on_failed(void *context, const error *failure) {
    lifecycle *life = context;
    life->failure = *failure;
    lifecycle_end(life, 0, 0);
}

static void on_command_exit(void *context) {
    lifecycle *life = context;
    if (life->end_of_lent && life->lent->process.pid == life->command->pid)
        exit_watch_tell(life->end_of_lent, life->command->ending);
    request_step(life);
}

static void watch_for_end(lifecycle *life) {
    cgroup group;
    cgroup_open(&group, &life->lent->process);
    life->end_of_lent = exit_watch_new(life->loop, &life->lent->process, &group);
    cgroup_close(&group);
}

static void take_back(lifecycle *life) {
    exit_watch_free(life->end_of_lent);
    life->end_of_lent = NULL;
    life->lent = NULL;
    if (life->search)
        finder_release(life->search);
}

static void on_found(void *context, target *found) {
    lifecycle *life = context;
    assert(life->state == LIFECYCLE_SEARCHING);
    life->state = LIFECYCLE_LENDING;
    life->lent = found;
    if (found->visible)
        watch_for_end(life);
    if (life->command && life->config.launch.crash_folder &&
        staging_dir_lend(&life->command->crashes, &found->process))
        life->crash_owner = found->process.uid;
    life->config.on_found(life->config.context, found);
}

static void await_descendants(lifecycle *life) {
    error failure;
    if (life->descendant_polls++ < MAX_DESCENDANT_POLLS &&
        process_exists_with_setting(life->command->port.data)) {
        timer_start(life->step, POLL_MS);
        return;
    }
    buffer ending = {0};
    ending_describe(&ending, life->command->ending);
    error_set(&failure, ERROR_EXITED, "%s %s, and we reached no .NET runtime in it",
              life->config.spec.command[0], ending.data);
    buffer_free(&ending);
    on_failed(life, &failure);
}

static void release_when_free(lifecycle *life) {
    int64_t now_ns = clock_steady_ns();
    if (life->lent && life->lent->resumption && !target_has_exited(life->lent) &&
        now_ns < life->resume_deadline_ns) {
        timer_start(life->step, RESUME_POLL_MS);
        return;
    }
    take_back(life);
    if (lifecycle_command_runs(life) && now_ns < life->spared_until_ns) {
        timer_start(life->step, POLL_MS);
        return;
    }
    life->state = LIFECYCLE_ENDING;
    timer_start(life->held_poll, HELD_POLL_MS);
}

/* NULL once there is nothing to wait for. */
static const char *end_command(lifecycle *life) {
    if (!life->command)
        return NULL;
    launch_end(life->command, life->signal);
    if (life->command->running)
        return "the command to end";
    const staging_dir *crashes = &life->command->crashes;
    if (crashes->folder < 0 || !process_exists_with_argument(crashes->name))
        return NULL;
    timer_start(life->step, POLL_MS);
    return "a crash dump";
}

static void take_step(void *context) {
    lifecycle *life = context;
    if (life->state == LIFECYCLE_SEARCHING && life->command && !lifecycle_command_runs(life))
        await_descendants(life);
    if (life->state == LIFECYCLE_AFTER_TARGET && !lifecycle_command_runs(life))
        lifecycle_end(life, 0, 0);
    if (life->state == LIFECYCLE_RELEASING)
        release_when_free(life);
    if (life->state != LIFECYCLE_ENDING)
        return;
    const char *awaited = end_command(life);
    if (!awaited) {
        life->state = LIFECYCLE_ENDED;
        life->config.on_ended(life->config.context);
    } else if (life->signal && !life->said_waiting) {
        life->said_waiting = true;
        notice_waiting(life->config.out, awaited);
    }
}

static void on_held_poll(void *context) {
    lifecycle *life = context;
    if (!lifecycle_command_runs(life))
        return;
    launch_kill_if_held(life->command);
    timer_start(life->held_poll, HELD_POLL_MS);
}

static bool begin(lifecycle *life, uv_loop_t *loop, error *err) {
    lifecycle_config *config = &life->config;
    if (config->spec.kind == TARGET_COMMAND) {
        config->launch.command = config->spec.command;
        life->command = launch_new(&config->launch, err);
        if (!life->command)
            return false;
        config->spec.text = life->command->port.data;
    }
    life->search = finder_new(loop, &config->spec, config->use,
                              (finder_callbacks){life, on_found, config->out, on_failed}, err);
    if (!life->search)
        return false;
    if (life->command) {
        if (!launch_start(life->command, loop, config->out, on_command_exit, life, err))
            return false;
        finder_set_command(life->search, life->command->pid);
    }
    finder_search(life->search);
    return true;
}

lifecycle *lifecycle_start(uv_loop_t *loop, const lifecycle_config *config) {
    lifecycle *life = must_alloc(sizeof *life);
    life->loop = loop;
    life->config = *config;
    life->crash_owner = geteuid();
    life->step = timer_new(loop, take_step, life);
    life->held_poll = timer_new(loop, on_held_poll, life);
    error failure;
    if (!begin(life, loop, &failure))
        on_failed(life, &failure);
    return life;
}

void lifecycle_free(lifecycle *life) {
    if (!life)
        return;
    exit_watch_free(life->end_of_lent);
    finder_free(life->search);
    launch_free(life->command);
    timer_free(life->step);
    timer_free(life->held_poll);
    free(life);
}

bool lifecycle_read_ending(const lifecycle *life, process_ending *ending) {
    *ending = (process_ending){0};
    return life->end_of_lent && exit_watch_read(life->end_of_lent, ending);
}

void lifecycle_release(lifecycle *life) {
    assert(life->state == LIFECYCLE_LENDING);
    take_back(life);
    life->state = life->config.spec.follow ? LIFECYCLE_SEARCHING : LIFECYCLE_AFTER_TARGET;
    if (life->config.spec.follow)
        finder_search(life->search);
    else
        request_step(life);
}

void lifecycle_end(lifecycle *life, int signal, double spare_s) {
    int64_t now_ns = clock_steady_ns();
    if (life->state == LIFECYCLE_SEARCHING && life->search)
        finder_release(life->search);
    if (life->state < LIFECYCLE_RELEASING) {
        life->state = LIFECYCLE_RELEASING;
        life->resume_deadline_ns = now_ns + IPC_TIMEOUT_MS * NS_PER_MS;
    }
    life->signal = signal ? signal : life->signal;
    life->spared_until_ns = isfinite(spare_s) ? now_ns + seconds_to_ns(spare_s) : INT64_MAX;
    request_step(life);
}

void lifecycle_abandon(lifecycle *life) {
    if (!life->command)
        return;
    /* The keyboard's signal did not reach a sheltered command. */
    if (life->config.launch.is_sheltered)
        launch_end(life->command, 0);
    staging_dir_remove(&life->command->port_folder);
}

lifecycle_state lifecycle_get_state(const lifecycle *life) {
    return life->state;
}

const error *lifecycle_failure(const lifecycle *life) {
    return &life->failure;
}

int lifecycle_exit_code(const lifecycle *life) {
    return life->command ? launch_exit_code(life->command) : 0;
}

staging_dir *lifecycle_crash_dir(const lifecycle *life, uid_t *owner) {
    *owner = life->crash_owner;
    return life->command ? &life->command->crashes : NULL;
}
