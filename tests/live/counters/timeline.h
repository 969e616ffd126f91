/* The rows of one counter in a CSV of `collect`, with their times. */
#pragma once

#include "support/live.h"

#define OUTPUT "counter.csv"
#define VITAL(name) "clrwatch", name

/* The interval of QUICKLY. */
#define QUICK_SECONDS 0.2

typedef struct {
    size_t count;
    double *seconds;
    double *values;
} timeline;

double iso_seconds(const char *time);

/* The file may still be growing. */
timeline timeline_in(const char *path, const char *provider, const char *name);

/* What a rate, given for each `per_seconds`, adds up to over the rows from `first` (1 or more). */
double timeline_total(timeline rate, size_t first, double per_seconds);

/* The values count up by one, so none was lost or doubled. */
void check_unbroken(samples beats);

double last_value(const char *provider, const char *name);

/* Waits for a row of OUTPUT that was measured after now, and for the one after it. */
void await_fresh_rows(child *collector, const char *provider, const char *name);

bool is_near(double value, double expected, double share);
