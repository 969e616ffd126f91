/* Which counters are wanted, in dotnet-counters' grammar: Provider[a,b],EventCounters\Other */
#pragma once

#include "base/error.h"
#include "counters/series.h"

#define RUNTIME_PROVIDER "System.Runtime"
#define SELECTION_MAX_ENTRIES 1000

typedef struct {
    char *provider; /* a final * stands for any ending, which only Meters support */
    char *name;     /* NULL for all that the provider has */
    bool event_counters_only;
} selection_entry;

/* Zero is the empty selection. */
typedef struct {
    vital_set vitals;
    selection_entry *items;
    size_t count, capacity;
    bool exceptions; /* each throw, for a rule */
} selection;

/* Adds to `chosen`. Errors are ERROR_USAGE. */
bool selection_parse(selection *chosen, const char *text, error *err);
void selection_add(selection *chosen, const selection_entry *entry);
void selection_free(selection *chosen);

/* Makes the entry for `name` of `provider`, which may have the EventCounters\ prefix. */
selection_entry selection_entry_make(const char *provider, const char *name);
void selection_entry_free(selection_entry *entry);

bool selection_entry_covers_provider(const selection_entry *entry, const char *provider);
bool selection_entry_matches(const selection_entry *entry, const series *measured);

/* Whether `chosen` already includes everything that `entry` selects. */
bool selection_covers(const selection *chosen, const selection_entry *entry);

/* Where a provider `has_meter`, its EventCounters count only when named outright or forced. */
bool selection_includes(const selection *chosen, const series *measured, bool has_meter);
