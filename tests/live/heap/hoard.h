/* The Hoard app, and what `clrwatch heap` says of it. */
#pragma once

#include "support/live.h"

/* Of Hoard, after `plant` and `cache 100`. */
#define STORED_SNAPSHOT (CLRWATCH_SOURCE_DIR "/tests/formats/1/heap.nettrace")

#define RUN_HEAP(...) CLRWATCH("heap", __VA_ARGS__)

/* The document of a run that must succeed and be complete. */
#define HEAP_JSON(...) complete_report(RUN_HEAP(__VA_ARGS__, "--format", "json"))

/* A test that calls check_CHECK(runtime). */
#define ON(suite, check, runtime)                                                                  \
    LIVE_TEST(suite, check##_on_##runtime) {                                                       \
        check_##check(runtime);                                                                    \
    }

/* Returns once it has carried out `commands`. Runtime 0 is the default one. */
app hoard_start(int runtime, const char *const *commands);

/* Takes a complete snapshot into `path`, and returns `path`. */
const char *save_snapshot(const app *target, const char *path);

json_t *complete_report(child *run);

/* Exit 4, a message with `cause` in it, and `complete: false`. */
json_t *incomplete_report(child *run, const char *cause);

/* There must be just one of that name. */
json_t *type_named(const json_t *report, const char *name);
double count_named(const json_t *report, const char *name);

/* All that Hoard's `plant` makes is there, to the object, and the totals add up. */
void check_planted(const json_t *report);

/* Runs the official dotnet-gcdump, which must succeed, and returns its stdout. */
const char *gcdump(const char *const *arguments);
double count_in_peer_report(const char *report, const char *type_pattern);

void save_with_dotnet_trace(const app *target, const char *path);
