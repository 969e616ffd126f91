/* dotnet-trace and clrwatch read each other's files, and find the same in them. */
#include "trace/busy.h"

#include <math.h>

enum {
    TOP_METHODS = 5
};

static void check_has_top_of(weights one, weights other) {
    CHECK(one.count >= TOP_METHODS);
    for (size_t i = 0; i < TOP_METHODS; i++) {
        weighed_frame method = one.frames[i];
        double share = method.total / one.sum;
        double other_share = frame_named(other, method.name).total / other.sum;
        // dotnet-trace keeps the frames in which the runtime stops a thread to sample it.
        CHECK_MSG(contains(method.name, "PollGC") || fabs(share - other_share) < 0.03,
                  "%s has %.3f in one profile and %.3f in the other", method.name, share,
                  other_share);
    }
}

static void check_agreement(const char *path) {
    dotnet_trace(WORDS("convert", path, "--format", "Speedscope", "-o", "theirs"));
    weights theirs = weigh_speedscope(read_file("theirs.speedscope.json"));
    weights ours = weigh_speedscope(TRACE(path, "--all-threads", "--format", "speedscope"));
    check_has_top_of(ours, theirs);
    check_has_top_of(theirs, ours);
    CHECK(frame_named(theirs, HEAVY).total > 0 && frame_named(ours, HEAVY).total > 0);
    CHECK(frame_named(ours, "Busy.Waits.InSleep").total > frame_named(ours, HEAVY).total);
}

static void check_our_file(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "spin"));
    trace_some(&busy, "ours.nettrace", "cpu", 2000);
    app_exit(&busy);
    check_agreement("ours.nettrace");
}

static void check_their_file(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "spin"));
    dotnet_trace(WORDS("collect", "-p", busy.pid, "--duration", "00:00:02", "-o", "its.nettrace"));
    app_exit(&busy);
    check_agreement("its.nettrace");
    check_rank(FOLDED("its.nettrace"), 0, HEAVY, 0.5, 0.95);
}

ON(trace_beside_peer, our_file, 8)
ON(trace_beside_peer, their_file, 8)
ON(full_trace_beside_peer, our_file, 3)
ON(full_trace_beside_peer, our_file, 6)
ON(full_trace_beside_peer, our_file, 9)
ON(full_trace_beside_peer, our_file, 10)
ON(full_trace_beside_peer, our_file, 11)
ON(full_trace_beside_peer, their_file, 3)
ON(full_trace_beside_peer, their_file, 6)
ON(full_trace_beside_peer, their_file, 9)
ON(full_trace_beside_peer, their_file, 10)
ON(full_trace_beside_peer, their_file, 11)
