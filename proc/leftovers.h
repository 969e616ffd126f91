/* Removes the hidden folders of runs that were killed. A live run holds a lock on each of its own.
 * Folders are made on any thread and far from any output, so what is removed is tallied for the
 * whole program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Nothing is removed before this, which only a run that reports the tally may call. */
void leftovers_enable(void);

/* Looks in `parent` alone. May block. */
void leftovers_sweep(int parent);

typedef struct {
    size_t count;
    double bytes;
    char folder[256];
} leftover_tally;

/* What was removed from one folder and has not been reported. False if there is nothing. */
bool leftovers_take_tally(leftover_tally *tally);
