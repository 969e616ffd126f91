/* --format pprof, as Go's own tool reads it. */
#include "native/unmanaged.h"

static const char *pprof(const char *const *arguments) {
    if (!find_program("go"))
        skip("needs go: run scripts/setup --full");
    return run_tool(concat_words(WORDS(find_program("go"), "tool", "pprof"), arguments));
}

LIVE_TEST(full_trace_pprof, has_the_samples_of_a_cpu_profile) {
    TRACE(STORED_TRACE, "-o", "cpu.pprof");
    weights ours = FOLDED(STORED_TRACE);
    const char *theirs = pprof(WORDS("-sample_index=samples", "-top", "cpu.pprof"));
    CHECK(matches(theirs, format("^ +%.0f .* " HEAVY "$", frame_named(ours, HEAVY).self)));
}

LIVE_TEST(full_trace_pprof, has_the_lines_and_libraries_of_a_native_profile) {
    TRACE(STORED_NATIVE_TRACE, "-o", "native.pb.gz");
    const char *theirs = pprof(WORDS("-raw", "native.pb.gz"));
    CHECK(contains(theirs, "inuse_space/bytes") && contains(theirs, " libc.so.6 "));
    CHECK(matches(theirs, "Unmanaged.Leaks.LeakHGlobal .*Leaks.cs:[1-9]"));
}

LIVE_TEST(full_trace_pprof, has_types_as_labels) {
    app busy = busy_start(10, WORDS("pace 1", "allocate"));
    trace_some(&busy, "alloc.nettrace", "alloc", 50);
    TRACE("alloc.nettrace", "-o", "alloc.pprof");
    CHECK(comes_before(pprof(WORDS("-tags", "alloc.pprof")), "Busy.Crate", "Busy.Envelope"));
}
