/* The arm64 release under qemu-user, beside the native one. */
#include "install/dist.h"
#include "support/arena.h"
#include "support/live.h"

#include <glob.h>

static const char *stored(const char *name) {
    return format("%s/tests/formats/1/%s", CLRWATCH_SOURCE_DIR, name);
}

static void check_same(const char *const *arguments) {
    size_t mark = arena_mark();
    const char *native = run_tool(concat_words(WORDS(release_binary()), arguments));
    const char *emulated =
        run_tool(concat_words(WORDS("qemu-aarch64", dist_file("arm64/clrwatch")), arguments));
    CHECK_MSG(*native && equal(native, emulated), "arm64 differs in: %s", join_words(arguments));
    arena_release(mark);
}

static void check_formats(const char *const *arguments, const char *const *formats) {
    for (; *formats; formats++)
        check_same(concat_words(arguments, WORDS("--format", *formats)));
}

static void check_recordings(const char *command, const char *const *formats) {
    glob_t found;
    CHECK(glob(CLRWATCH_SOURCE_DIR "/tests/recordings/*.clrw", 0, NULL, &found) == 0);
    CHECK(glob(CLRWATCH_SOURCE_DIR "/tests/formats/*/*.clrw", GLOB_APPEND, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_formats(WORDS(command, found.gl_pathv[i]), formats);
    globfree(&found);
}

LIVE_TEST(full_arm64, reports_as_the_native_build_does) {
    check_recordings("report", WORDS("text", "json", "html"));
}

LIVE_TEST(full_arm64, exports_as_the_native_build_does) {
    check_recordings("export", WORDS("csv", "csv-wide", "json", "jsonl"));
}

LIVE_TEST(full_arm64, reads_a_heap_as_the_native_build_does) {
    const char *const *formats = WORDS("text", "json", "csv");
    check_formats(WORDS("heap", stored("heap.nettrace")), formats);
    check_formats(WORDS("heap", stored("heap.nettrace"), "--diff", stored("heap.nettrace")),
                  formats);
    check_same(WORDS("heap", stored("heap.nettrace"), "--why", "System.String"));
}

LIVE_TEST(full_arm64, reads_a_trace_as_the_native_build_does) {
    check_formats(WORDS("trace", stored("trace.nettrace"), "--all-threads"),
                  WORDS("text", "folded", "svg", "speedscope", "events"));
    check_same(WORDS("trace", stored("heap.nettrace"), "--format", "events"));
}

// A plain char is unsigned there.
LIVE_TEST(full_arm64, treats_bytes_above_127_as_the_native_build_does) {
    const char *name = "Gr\xc3\xb6\xc3\x9f\xff\x9b.clrw";
    copy_tree(stored("run.clrw"), name);
    check_formats(WORDS("report", name), WORDS("text", "json", "html"));
}

LIVE_TEST(full_arm64, is_in_both_packages_with_its_licences) {
    const char *const *prefixes = WORDS(unpack_tarball("arm64"), unpack_deb("arm64"));
    CHECK(file_status(dist_file("arm64/clrwatch")).st_size <= 1500000);
    for (; *prefixes; prefixes++) {
        run_tool(WORDS("cmp", format("%s/bin/clrwatch", *prefixes), dist_file("arm64/clrwatch")));
        run_tool(WORDS("grep", "-r", "musl", format("%s/share/doc/clrwatch", *prefixes)));
    }
}
