#include "stacks/stuck.h"

static void check_sampler(int runtime) {
    app stuck = stuck_start(runtime, false, WORDS("crowd", "finalizer", "shapes"));
    // Before .NET 8 the sampler stands in by itself.
    child *run = RUN_STACKS("-p", stuck.pid, "--source", runtime < 8 ? "auto" : "runtime");
    const json_t *report = stacks_report(run);
    const json_t *crowd = item_with_frames(report, "groups", "Stuck.Locks.Pay ");
    CHECK(crowd == json_array_get(json_object_get(report, "groups"), 0));
    CHECK(json_array_size(json_object_get(crowd, "threads")) == 5);
    CHECK(equal(text_member(json_object_get(report, "finalizer"), "state"), "blocked"));
    const json_t *deep = json_where(json_object_get(report, "groups"), "gap", "too-deep");
    CHECK(json_array_size(deep) == 1);
    CHECK(contains(frames_of(json_array_get(deep, 0), true), "Stuck.Shapes.Recurse"));
    // What this source cannot see is unknown, rather than absent.
    CHECK(json_is_null(json_object_get(report, "deadlocks")));
    CHECK(said(run, "clrwatch stacks DUMP"));
    CHECK(said(run, "using --source runtime") == (runtime < 8) && !said(run, "copying"));
    app_do(&stuck, "hold");
}

#define SAMPLER_TEST(suite, runtime)                                                               \
    LIVE_TEST(suite, of_a_live_process_are_grouped_on_dotnet_##runtime) {                          \
        check_sampler(runtime);                                                                    \
    }
SAMPLER_TEST(stacks, 3)
SAMPLER_TEST(stacks, 8)
SAMPLER_TEST(full_stacks, 5)
SAMPLER_TEST(full_stacks, 6)
SAMPLER_TEST(full_stacks, 7)
SAMPLER_TEST(full_stacks, 9)
SAMPLER_TEST(full_stacks, 10)
SAMPLER_TEST(full_stacks, 11)
