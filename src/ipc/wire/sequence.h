/* Counts the events that the runtime dropped, from each thread's sequence numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Past this many threads the table starts afresh, so a long session stays bounded. */
#define SEQUENCE_MAX_THREADS 16384

typedef struct thread_sequence thread_sequence;

typedef struct {
    thread_sequence *threads;
    thread_sequence *latest; /* events come in runs of one thread */
    bool forgot_threads;     /* then an unknown thread's number says nothing of loss */
    uint64_t lost;
} sequence_tracker;

void sequence_note_event(sequence_tracker *tracker, uint64_t thread, uint32_t number);

/* A sequence point says that `number` events of the thread were written or dropped so far. */
void sequence_note_point(sequence_tracker *tracker, uint64_t thread, uint32_t number);

void sequence_free(sequence_tracker *tracker);
