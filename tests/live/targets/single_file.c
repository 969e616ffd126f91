#include "targets/commands.h"
#include "targets/reach.h"

enum {
    PS_ATTEMPTS = 20
};

static app start_solo(void) {
    app solo = command_start(WORDS(dependency("apps/Solo/Solo")), (child_options){0});
    await_ready(&solo);
    CHECK(!contains(read_file(format("/proc/%s/maps", solo.pid)), "libcoreclr"));
    return solo;
}

LIVE_TEST(single_file, is_listed_with_its_version_and_collected) {
    app solo = start_solo();
    // `ps` has to ask this runtime, and does not wait long for one that is busy.
    json_t *entry = listed(&solo);
    for (int i = 0; i < PS_ATTEMPTS && json_is_null(json_object_get(entry, "runtime")); i++)
        entry = listed(&solo);
    const char *ready = child_stdout(solo.process);
    CHECK(equal(text_member(entry, "name"), "Solo"));
    CHECK(contains(ready, format("runtime=%s\n", text_member(entry, "runtime"))));
    check_collects(&solo);
}

LIVE_TEST(single_file, is_dumped_in_full) {
    app solo = start_solo();
    app_do(&solo, "hold 20");
    check_dumps_here(&solo, "full");
    CHECK(file_status("shop.dmp").st_size > 20e6);
    app_exit(&solo);
}

LIVE_TEST(single_file, smaller_dumps_are_refused_and_do_no_harm) {
    app solo = start_solo();
    const char *const *types = WORDS("heap", "mini", "triage");
    for (size_t i = 0; types[i]; i++)
        EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", solo.pid, "--type", types[i], BY_RUNTIME),
                           NO_CAPTURE, "[Oo]nly full dumps");
    check_dumps_in(".", 0);
    check_collects(&solo);
    app_exit(&solo);
}

LIVE_TEST(single_file, is_launched) {
    app run = launch(WORDS("collect", "-o", "-", QUICKLY), WORDS(dependency("apps/Solo/Solo")));
    await_samples(run.process, run.process->stdout_path, HEAP, 1);
    send_line(&run, "exit 7");
    EXPECT_EXIT_SAYING(run.process, 7, "attached to Solo");
}

static void check_leaves_no_copy(const char *program) {
    app solo = command_start(WORDS(dependency(program)), (child_options){0});
    await_ready(&solo);
    for (int i = 0; i < 2; i++) {
        EXPECT_EXIT(CLRWATCH("dump", "-p", solo.pid, "-o", "shop.dmp", "--overwrite"), DONE);
        WAIT_UNTIL(child_wait(child_start(WORDS("pgrep", "-P", solo.pid), (child_options){0})) ==
                   1);
    }
    check_dumps_in(".", 1);
    // A copy would answer in its place, and send no counters.
    check_collects(&solo);
    app_exit(&solo);
}

LIVE_TEST(full_single_file, a_dump_leaves_no_copy_of_it) {
    check_leaves_no_copy("apps/Solo/Solo");
}

LIVE_TEST(full_single_file, a_dump_leaves_no_copy_of_it_on_dotnet_8) {
    check_leaves_no_copy("apps/Solo8/Solo8");
}
