#include "memory/image/stop.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "memory/image/process.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MICROSECONDS 50

static int by_id(const void *left, const void *right) {
    pid_t a = ((const stopped_thread *)left)->id;
    pid_t b = ((const stopped_thread *)right)->id;
    return (a > b) - (a < b);
}

static bool has_ended(const process *target, pid_t id) {
    char path[40];
    char text[1024];
    process_stat stat;
    snprintf(path, sizeof path, "task/%d/stat", id);
    return !fields_read_at(target->folder, path, text, sizeof text) ||
           !fields_parse_stat(text, &stat) || stat.state == 'Z' || stat.state == 'X';
}

/* Those that are in the list already must be in order of id. */
static bool seize_new_threads(const process *target, stopped_threads *threads, error *err) {
    size_t known = threads->count;
    DIR *tasks = file_list_at(target->folder, "task");
    bool ok = tasks || process_explain_refusal(target, err);
    for (const struct dirent *task; ok && tasks && (task = readdir(tasks));) {
        stopped_thread thread = {.id = (pid_t)strtol(task->d_name, NULL, 10)};
        if (!thread.id || (known && bsearch(&thread, threads->items, known, sizeof thread, by_id)))
            continue;
        if (ptrace(PTRACE_SEIZE, thread.id, NULL, NULL) == 0) {
            ptrace(PTRACE_INTERRUPT, thread.id, NULL, NULL);
            *(stopped_thread *)ARRAY_PUSH(threads) = thread;
            continue;
        }
        int cause = errno;
        ok = has_ended(target, thread.id);
        errno = cause;
        ok = ok || process_explain_refusal(target, err);
    }
    if (tasks)
        closedir(tasks);
    return ok;
}

/* WNOWAIT leaves a signal that the thread was about to get with the kernel, which delivers it if we
 * die. Returns false while the thread runs. */
static bool note_stop(const process *target, stopped_thread *thread) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)thread->id, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
        0)
        return errno != EINTR;
    /* A main thread that has ended is not reported before the others have. */
    if (!info.si_pid)
        return thread->id == target->pid && has_ended(target, thread->id);
    struct iovec registers = {&thread->registers, sizeof thread->registers};
    thread->has_stopped = info.si_code == CLD_TRAPPED;
    /* Our own stop, and one by SIGSTOP, come with an event's number above the signal's. */
    thread->signal = thread->has_stopped && !(info.si_status >> 8) ? info.si_status : 0;
    if (thread->has_stopped)
        ptrace(PTRACE_GETREGSET, thread->id, (unsigned long)NT_PRSTATUS, &registers);
    return true;
}

static bool await_stops(const process *target, stopped_threads *threads, size_t first,
                        int64_t deadline_ns, error *err) {
    for (size_t i = first; i < threads->count; i++) {
        while (!note_stop(target, &threads->items[i])) {
            if (clock_steady_ns() > deadline_ns)
                return fail(err, ERROR_CANNOT_CAPTURE,
                            "thread %d did not stop within %d s, so the target was let go",
                            threads->items[i].id, STOP_TIMEOUT_MS / 1000) ||
                       with_remedy(err, "it may be waiting for a disk, or its cgroup may be frozen "
                                        "or out of CPU time");
            usleep(POLL_MICROSECONDS);
        }
    }
    return true;
}

static void keep_the_stopped(stopped_threads *threads, pid_t main_thread) {
    size_t kept = 0;
    for (size_t i = 0; i < threads->count; i++) {
        stopped_thread thread = threads->items[i];
        if (!thread.has_stopped)
            continue;
        threads->items[kept] = thread.id == main_thread && kept ? threads->items[0] : thread;
        if (thread.id == main_thread)
            threads->items[0] = thread;
        kept++;
    }
    threads->count = kept;
}

bool stop_threads(const process *target, stopped_threads *threads, error *err) {
    int64_t deadline_ns = clock_steady_ns() + STOP_TIMEOUT_MS * NS_PER_MS;
    if (threads->deadline_ns && threads->deadline_ns < deadline_ns)
        deadline_ns = threads->deadline_ns;
    /* Until a thread has stopped, it may start another. */
    for (size_t known = 0;; known = threads->count) {
        if (!seize_new_threads(target, threads, err) ||
            !await_stops(target, threads, known, deadline_ns, err))
            return false;
        if (threads->count == known)
            break;
        qsort(threads->items, threads->count, sizeof *threads->items, by_id);
    }
    keep_the_stopped(threads, target->pid);
    return threads->count || fail(err, ERROR_EXITED, "process %d has exited", target->pid);
}

void stop_release(const stopped_threads *threads) {
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].has_stopped)
            ptrace(PTRACE_DETACH, threads->items[i].id, NULL,
                   (unsigned long)threads->items[i].signal);
}
