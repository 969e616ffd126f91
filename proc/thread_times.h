/* Finds how long the busiest thread of a process ran between two looks. */
#pragma once

#include "proc/process.h"

/* Threads past this many have their file opened anew at each look, as all have once a quarter of
 * our descriptors are in use. */
#define THREAD_TIMES_MAX_OPEN 32

typedef struct thread_time thread_time;

typedef struct {
    thread_time *threads;
    size_t open_files;
    uint64_t looks;
    double unexplained_s; /* of the process's time, by the threads that were read */
} thread_times;

/* In seconds; the first look gives 0. `process_seconds` is what the whole process used since the
 * last look: while the threads that ran before account for that, to within `tolerance_s`, no
 * other needs reading. */
double thread_times_busiest(thread_times *times, const process *target, double process_seconds,
                            double tolerance_s);
void thread_times_free(thread_times *times);

/* Whether one of its threads runs, or waits for a CPU, a disk or memory. */
bool threads_are_busy(const process *target);
