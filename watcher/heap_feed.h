/* Where the heap's sizes come from. Memory feeds the rules on them, and stands in for a runtime
 * that gives no counters. */
#pragma once

#include "capture/options.h"
#include "target/target.h"
#include "triggers/triggers.h"
#include "watcher/heap_sampler.h"

typedef struct heap_feed heap_feed;

/* Borrows all three. */
heap_feed *heap_feed_new(const target *watched, capture_source source, const triggers *rules,
                         const stream *out);
void heap_feed_free(heap_feed *self);

/* Fails if memory is known not to give the sizes. */
bool heap_feed_check(heap_feed *self, error *err);

/* The vitals whose rules go by memory now. The runtime's figures for them must be kept from the
 * rules, since they are older. */
vital_set heap_feed_ruled(heap_feed *self);

/* A new rule has seen nothing of earlier reads, so its first does not wait for a rest. */
void heap_feed_note_armed(heap_feed *self);

/* These add to `values`, and return whether they have. */
bool heap_feed_read_for_rules(heap_feed *self, double values[VITAL_COUNT]);
/* `is_usual` unless the runtime should have given them, which is then said, once. */
bool heap_feed_stand_in(heap_feed *self, bool is_usual, double values[VITAL_COUNT]);

/* The rules' plan, with the sizes in it. */
poll_plan heap_feed_plan_poll(heap_feed *self);
/* The sizes from memory that rules must not go by, since the runtime means another thing by them.
 */
vital_set heap_feed_kept_from_rules(const heap_feed *self);
