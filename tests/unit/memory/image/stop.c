/* Against a child that has a queue of signals, and that keeps starting threads. */
#include "memory/image/stop.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    atomic_long sent, received, rounds, stops;
} tallies;

static tallies *shared;
static process target;

static void count_signal(int number) {
    (void)number;
    /* So that signals pile up, and one is taken between our attach and our interrupt. */
    for (volatile int i = 0; i < 500; i++)
        continue;
    shared->received++;
}

static void *count_round(void *context) {
    shared->rounds++;
    return context;
}

static pid_t start_child(void (*run)(void)) {
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        run();
        _exit(0);
    }
    return pid;
}

static void start_threads_for_ever(void) {
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    for (pthread_t thread;; pthread_join(thread, NULL))
        if (pthread_create(&thread, NULL, count_round, NULL) != 0)
            _exit(1);
}

static void await_progress(void) {
    for (long rounds = shared->rounds; shared->rounds == rounds;)
        usleep(100);
}

static void queue_signals(void) {
    for (int i = 0; i < 200; i++)
        shared->sent += sigqueue(target.pid, SIGRTMIN, (union sigval){0}) == 0;
}

static void *stop_once(void *context) {
    stopped_threads threads = {0};
    queue_signals();
    bool ok = stop_threads(&target, &threads, &(error){0});
    long rounds = shared->rounds;
    usleep(200);
    shared->stops += ok && shared->rounds == rounds && threads.items[0].id == target.pid;
    stop_release(&threads);
    free(threads.items);
    return context;
}

static void stop_on_a_thread(void) {
    pthread_t holder;
    pthread_create(&holder, NULL, stop_once, NULL);
    pthread_join(holder, NULL);
}

static void stop_and_wait(void) {
    queue_signals();
    stop_threads(&target, &(stopped_threads){0}, &(error){0});
    shared->stops++;
    pause();
}

static void begin(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = start_child(start_threads_for_ever);
    await_progress();
    cr_assert(process_open(&target, pid, &(error){0}));
}

/* A signal that is lost, or a child that stays stopped, ends the test by its timeout. */
static void end(void) {
    while (shared->received < shared->sent)
        await_progress();
    cr_expect(shared->sent > 0 && shared->received == shared->sent);
    kill(target.pid, SIGKILL);
    waitpid(target.pid, NULL, 0);
    process_close(&target);
}

Test(stop, holds_every_thread_and_loses_no_signal, .timeout = 120) {
    begin();
    for (int round = 0; round < 200; round++) {
        stop_on_a_thread();
        await_progress();
    }
    cr_expect_eq(shared->stops, 200);
    end();
}

Test(stop, lets_go_of_threads_and_signals_when_we_are_killed, .timeout = 120) {
    begin();
    for (int round = 0; round < 200; round++) {
        long stops = shared->stops;
        pid_t tracer = start_child(stop_and_wait);
        while (shared->stops == stops)
            usleep(50);
        kill(tracer, SIGKILL);
        waitpid(tracer, NULL, 0);
        await_progress();
    }
    end();
}
