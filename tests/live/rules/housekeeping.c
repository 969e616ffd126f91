/* --rotate, and what killed runs leave behind. */
#include "rules/watching.h"

#include <fcntl.h>
#include <unistd.h>

#define AT_ONCE MINI, "--dump-when", "rss > 1MB", "--dump-dir", "d"
#define LEFT "d/.clrwatch-00000000000000"

static const char *capture_once(const app *target) {
    child *watcher = EXPECT_EXIT(WATCH(*target, AT_ONCE), DONE);
    return text_member(await_event(watcher, "captured", 0), "path");
}

/* A capture as we would have left it, in a sparse file. */
static const char *plant(const char *stem, long size, long size_in_notes) {
    const char *path = format("d/%s.dmp", stem);
    write_file(path, "");
    CHECK(truncate(path, size) == 0);
    write_file(format("d/%s.clrw", stem), "x");
    write_file(format("d/%s.json", stem),
               format("{\"version\":1,\"path\":\"%s\",\"bytes\":%ld,\"pause_ms\":1}\n", path,
                      size_in_notes));
    return path;
}

LIVE_TEST(rotation, deletes_only_the_oldest_of_ours_and_only_if_that_helps) {
    app shop = app_start((app_options){0});
    make_folder("d", 0755);
    const char *oldest = plant("Z-1-20200101T000000Z-1", 600000000, 600000000);
    const char *newer = plant("A-1-20210101T000000Z-crash", 400000000, 400000000);
    const char *replaced = plant("A-1-20190101T000000Z-1", 900000000, 5);
    const char *renamed = plant("keep", 900000000, 900000000);

    EXPECT_EXIT(WATCH(shop, AT_ONCE, "--rotate"), BAD_USAGE);
    EXPECT_EXIT(WATCH(shop, AT_ONCE, "--rotate", "--max-dump-bytes", "1MB"), NO_CAPTURE);
    CHECK(count_files("d/*.dmp") == 4);
    EXPECT_EXIT_SAYING(WATCH(shop, AT_ONCE, "--rotate", "--max-dump-bytes", "1GB"), DONE,
                       "--rotate deleted Z-1-20200101T000000Z-1.dmp");
    CHECK(!exists(oldest) && count_files("d/Z-*") == 0);
    CHECK(exists(newer) && exists(replaced) && exists(renamed) && count_files("d/Shop-*.dmp") == 1);
    app_exit(&shop);
}

LIVE_TEST(rotation, serve_makes_room_among_the_captures_of_an_earlier_run) {
    app shop = app_start((app_options){0});
    const char *first = capture_once(&shop);
    plant("A-1-29990101T000000Z-1", 1000000000, 1000000000);
    child *server =
        CLRWATCH("serve", "--listen", "127.0.0.1:0", "-p", shop.pid, "--format", "jsonl",
                 "--baseline", MINI, "--dump-dir", "d", "--rotate", "--max-dump-bytes", "1GB");
    await_event(server, "captured", 0);
    EXPECT_CLEAN_STOP(server);
    CHECK(said(server, "deleted the 2 oldest") && !exists(first));
    CHECK(count_files("d/*-baseline.*") == 3 && count_files("d/[A-Z]*") == 3);
    app_exit(&shop);
}

LIVE_TEST(leftovers, go_once_the_run_is_dead_and_createdump_has_ended) {
    const char *gate = scratch_path("go");
    const char *root = runtime_with_createdump(format(
        "\"$0.real\" \"$@\"; : >%s.written; until [ -e %s ]; do sleep 0.05; done", gate, gate));
    app slow = app_start((app_options){.dotnet_root = root});
    app other = app_start((app_options){0});
    child *killed = WATCH(slow, AT_ONCE);
    WAIT_FOR(killed, exists(format("%s.written", gate)));
    child_signal(killed, SIGKILL);
    EXPECT_EXIT(killed, -SIGKILL);
    capture_once(&other);
    CHECK(count_files("d/.clrwatch-*/partial") == 1);

    write_file(gate, "");
    check_still_answers(&slow);
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", other.pid, "--type", "mini", "-o", "d/x.dmp"), DONE,
                       "removed 1 hidden folder .[0-9.]+ MB. .*/d$");
    CHECK(count_files("d/.clrwatch-*") == 0);
    app_exit(&other);
}

LIVE_TEST(leftovers, what_is_alive_foreign_linked_or_a_crash_dump_stays) {
    app shop = app_start((app_options){0});
    const char *const files[] = {LEFT "01/partial", LEFT "02/4242", LEFT "03/partial",
                                 LEFT "0x/partial", "d/linked/partial"};
    make_folder("d", 0755);
    for (size_t i = 0; i < 5; i++) {
        run_tool(WORDS("sh", "-c", "mkdir \"${0%/*}\"", files[i]));
        write_file(files[i], "x");
    }
    CHECK(symlink("linked", LEFT "04") == 0);
    int writer = open(files[2], O_WRONLY | O_CLOEXEC);
    child *tracer = CLRWATCH("trace", "-p", shop.pid, "--duration", "0", "-o", "d/t.nettrace");
    WAIT_FOR(tracer, !exists(files[0]) && count_files("d/.clrwatch-*/partial") == 4);
    capture_once(&shop);
    close(writer);
    for (size_t i = 1; i < 5; i++)
        CHECK_MSG(exists(files[i]), "%s is gone", files[i]);
    EXPECT_CLEAN_STOP(tracer);
    CHECK(exists("d/t.nettrace"));
    app_exit(&shop);
}

LIVE_TEST(leftovers, the_port_of_a_killed_launch_goes_with_the_next_launch) {
    child *killed = CLRWATCH("collect", "-o", "-", "--", "sh", "-c", "kill -KILL $PPID");
    EXPECT_EXIT(killed, -SIGKILL);
    CHECK(count_files(scratch_path("tmp/.clrwatch-*")) == 1);
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-o", "-", "--", "true"), UNREACHABLE,
                       "removed 1 hidden");
    CHECK(count_files(scratch_path("tmp/.clrwatch-*")) == 0);
}
