#include "cli/signals.h"

#include "base/clock.h"
#include "base/memory.h"
#include "target/child.h"

#include <stdlib.h>

/* timeout(1) and some shells send one signal twice: to us, and to our group. */
#define ECHO_NS (300 * NS_PER_MS)

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};

struct signals {
    signal_handlers handlers;
    int64_t first_stop_ns;
    uv_signal_t handles[ARRAY_LEN(numbers)];
};

static void call(const signals *listening, callback handler) {
    if (handler)
        handler(listening->handlers.context);
}

static void on_signal(uv_signal_t *handle, int number) {
    signals *listening = handle->data;
    const signal_handlers *handlers = &listening->handlers;
    if (number == SIGWINCH) {
        call(listening, handlers->on_resize);
    } else if (number == SIGCONT) {
        call(listening, handlers->on_resume);
    } else if (number == SIGTSTP) {
        call(listening, handlers->on_suspend);
        uv_signal_stop(handle);
        raise(SIGTSTP);
        uv_signal_start(handle, on_signal, SIGTSTP);
        /* In an orphaned group the stop is discarded, and no SIGCONT comes. */
        call(listening, handlers->on_resume);
    } else {
        if (!listening->first_stop_ns)
            listening->first_stop_ns = clock_steady_ns();
        handlers->on_stop(handlers->context, number,
                          clock_steady_ns() - listening->first_stop_ns > ECHO_NS);
    }
}

signals *signals_start(uv_loop_t *loop, signal_handlers handlers) {
    signals *listening = must_alloc(sizeof *listening);
    listening->handlers = handlers;
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        uv_signal_init(loop, &listening->handles[i]);
        listening->handles[i].data = listening;
        if (numbers[i] != SIGHUP || !ignores_hangups())
            uv_signal_start(&listening->handles[i], on_signal, numbers[i]);
    }
    return listening;
}

void signals_end_with_loop(signals *listening, uv_loop_t *loop) {
    /* Closing a handle brings the default back, and a late signal would change our exit code. */
    sigset_t late;
    sigemptyset(&late);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaddset(&late, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &late, NULL);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        uv_close((uv_handle_t *)&listening->handles[i], NULL);
        if (numbers[i] != SIGCONT)
            signal(numbers[i], SIG_IGN);
    }
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    free(listening);
}

signal_state signals_save(void) {
    signal_state state = {0};
    _Static_assert(ARRAY_LEN(numbers) <= ARRAY_LEN(state.ignored), "one for each");
    pthread_sigmask(SIG_SETMASK, NULL, &state.mask);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        struct sigaction action;
        state.ignored[i] =
            sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    }
    return state;
}

void signals_restore(const signal_state *state) {
    pthread_sigmask(SIG_SETMASK, &state->mask, NULL);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        signal(numbers[i], state->ignored[i] ? SIG_IGN : SIG_DFL);
}
