/* Dumps that cannot be read whole: each gets a refusal, or a result that is marked. */
#include "dumps/oddities.h"
#include "memory/clr/gc_heap.h"
#include "memory/clr/threads.h"
#include "memory/image/core.h"
#include "rules/watching.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define INCOMPLETE(cause, ...) incomplete_report(RUN_HEAP(__VA_ARGS__, "--format", "json"), cause)

LIVE_TEST(dump_damage, a_mini_dump_says_that_it_has_no_heap) {
    const char *dump = dump_process(oddities_start(8, NULL).pid, "mini");
    INCOMPLETE("leaves the heap out.* of 1[0-9.]+ MB could not be read", dump);
    INCOMPLETE("leaves the heap out", dump, "--all");
}

LIVE_TEST(dump_damage, a_cut_dump_says_how_much_is_missing) {
    const char *dump = dump_process(oddities_start(10, NULL).pid, "heap");
    off_t size = file_status(dump).st_size;
    CHECK(truncate(dump, size - 4096) == 0);
    CHECK(count_named(INCOMPLETE("cut short by 4.1 kB", dump), "ByStatic") == 100);
    CHECK(truncate(dump, size / 4) == 0);
    EXPECT_EXIT_SAYING(RUN_HEAP(dump), FAILED, "cut short, at [0-9.]+ MB of [0-9.]+ MB");
    CHECK(truncate(dump, 100) == 0);
    EXPECT_EXIT_SAYING(RUN_HEAP(dump), FAILED, "cut short inside its headers");
}

typedef struct {
    clr_runtime *clr;
    uint64_t address;
} object_search;

static bool note_first_in_grid(void *context, clr_object object, uint64_t size) {
    (void)size;
    object_search *search = context;
    search->address = object.address;
    return !clr_type_is(search->clr, object.type, "Oddities.InGrid");
}

static uint64_t find_first_in_grid(clr_runtime *clr) {
    object_search search = {clr, 0};
    clr_walk_heap(clr, note_first_in_grid, &search);
    return search.address;
}

// As a stray write from native code would.
static void spoil(const char *dump, uint64_t (*find)(clr_runtime *), uint8_t filling,
                  size_t count) {
    int fd = open(dump, O_RDWR | O_CLOEXEC);
    size_t size = (size_t)file_status(dump).st_size;
    uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    error failure;
    image *space = core_parse((span){bytes, size}, &failure);
    clr_runtime *clr = clr_open(space, &failure);
    memset(bytes + (image_at(space, find(clr)).data - bytes), filling, count);
    clr_close(clr);
    image_free(space);
    munmap(bytes, size);
    close(fd);
}

static void spoil_objects(const char *dump, uint8_t filling) {
    spoil(dump, find_first_in_grid, filling, 10 * 24 - 8);
}

static uint64_t find_third_thread_link(clr_runtime *clr) {
    clr_thread_list threads = clr_threads(clr);
    uint64_t link = threads.items[2].address + clr->layout.next_thread;
    free(threads.items);
    return link;
}

LIVE_TEST(dump_damage, a_broken_list_of_threads_is_said) {
    const char *dump = dump_process(oddities_start(10, NULL).pid, "heap");
    spoil(dump, find_third_thread_link, 0x40, 8);
    EXPECT_EXIT_SAYING(CLRWATCH("stacks", dump), NO_CAPTURE, "list of threads is damaged");
    EXPECT_EXIT_SAYING(CLRWATCH("inspect", dump, "Roots.PerThread"), NO_CAPTURE, "list of threads");
    EXPECT_EXIT(RUN_HEAP(dump), NO_CAPTURE);
}

LIVE_TEST(dump_damage, the_walk_goes_on_after_spoilt_objects_and_says_so) {
    const char *dump = dump_process(oddities_start(8, NULL).pid, "heap");
    spoil_objects(dump, 0x41);
    CHECK(count_named(INCOMPLETE("damaged; 240 B of", dump, "--all"), "InGrid") == 90);
    spoil_objects(dump, 0);
    json_t *report = INCOMPLETE("damaged; 480 B of", dump);
    CHECK(count_named(report, "InGrid") == 80 && count_named(report, "ByStatic") == 100);
}

static void check_dump_inside_a_gc(int runtime) {
    app target = oddities_start(runtime, NULL);
    app_do(&target, "churn");
    const char *dump = NULL;
    for (bool is_in_gc = false; !is_in_gc;) {
        child *watcher =
            WATCH(target, "--dump-when", "rss > 1MB", "--dump-type", "heap", "--overwrite");
        json_t *captured = await_event(EXPECT_EXIT(watcher, DONE), "captured", 0);
        dump = text_member(captured, "path");
        is_in_gc = contains(PEEK("heap", dump, "--all"), "INCOMPLETE");
        CHECK(said(watcher, "the dump fell inside a GC") == is_in_gc);
        CHECK(json_equal(json_object_get(notes_of(captured), "in_gc"), json_boolean(is_in_gc)));
        CHECK(is_in_gc || unlink(dump) == 0);
    }
    INCOMPLETE("during a GC", dump);
    EXPECT_EXIT_SAYING(CLRWATCH("inspect", dump, "Roots.Plain"), NO_CAPTURE, "during a GC");
    CHECK(number_member(INCOMPLETE("take another", dump, "--all"), "objects") > 1000);
}

ON(dump_damage, dump_inside_a_gc, 10)
ON(full_dump_damage, dump_inside_a_gc, 8)
ON(full_dump_damage, dump_inside_a_gc, 11)

LIVE_TEST(dump_damage, a_runtime_with_no_known_layout_is_refused_by_name) {
    app target = hoard_start(3, WORDS("plant"));
    EXPECT_EXIT_SAYING(RUN_HEAP(dump_process(target.pid, "mini")), FAILED, "layout of .NET 3$");
    child *reader = EXPECT_EXIT_SAYING(RUN_HEAP("-p", target.pid, "--all"), FAILED, "of .NET 3$");
    CHECK(!said(reader, "paused"));
}

LIVE_TEST(dump_damage, a_program_is_not_taken_for_a_dump) {
    EXPECT_EXIT_SAYING(RUN_HEAP("/bin/sh"), FAILED, "a program or a library, and no dump");
    write_file("notes",
               "no dump at all, but it is long enough to hold the header of an ELF file\n");
    EXPECT_EXIT_SAYING(CLRWATCH("stacks", "notes"), FAILED, "no ELF core");
}

LIVE_TEST(dump_damage, every_command_bears_the_fuzz_corpus) {
    const char *dump = dump_process(oddities_start(10, NULL).pid, "heap");
    const char *corpus = CLRWATCH_SOURCE_DIR "/tests/fuzz/corpus/dump";
    child *replayer =
        child_start(WORDS("/bin/sh", "-c", "exec \"$0\" dump \"$1\"/*", FUZZ_REPLAY_BINARY, corpus),
                    (child_options){.environment = WORDS(format("CLRWATCH_FUZZ_DUMP=%s", dump))});
    CHECK(child_wait(replayer) == 0);
    CHECK(contains(child_stdout(replayer), "/uses\n"));
}
