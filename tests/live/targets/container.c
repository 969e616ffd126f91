#include "targets/commands.h"
#include "targets/namespaces.h"
#include "targets/reach.h"

// Returns what `ps` said of it.
static json_t *check_from_outside(container_options options, const char *dump_type) {
    app shop = container_start(options);
    CHECK(!exists(format("/proc/%s/root%s", shop.pid, scratch_path("work"))));
    const char *files_before = container_files(&shop);
    CHECK(contains(files_before, "dotnet-diagnostic-"));

    json_t *entry = listed(&shop);
    CHECK(equal(text_member(entry, "name"), "Shop"));
    CHECK(equal(text_member(entry, "runtime"), shop.version));
    CHECK(options.shares_pids || *text_member(entry, "container"));
    check_collects(&shop);
    check_dumps_here(&shop, dump_type);

    CHECK_MSG(equal(container_files(&shop), files_before), "left: %s", container_files(&shop));
    app_exit(&shop);
    return entry;
}

LIVE_TEST(container, is_listed_collected_and_dumped_on_dotnet_3_1) {
    check_from_outside((container_options){.runtime = 3}, "mini");
}

LIVE_TEST(container, is_listed_collected_and_dumped_on_dotnet_6) {
    check_from_outside((container_options){.runtime = 6}, "mini");
}

LIVE_TEST(container, is_listed_collected_and_dumped_on_dotnet_8) {
    check_from_outside((container_options){.runtime = 8}, "full");
    CHECK(file_status("shop.dmp").st_size > 50e6);
}

LIVE_TEST(container, is_listed_collected_and_dumped_on_dotnet_10) {
    check_from_outside((container_options){.runtime = 10}, "mini");
}

LIVE_TEST(full_container, is_listed_collected_and_dumped_on_dotnet_11) {
    check_from_outside((container_options){.runtime = 11}, "mini");
}

LIVE_TEST(full_container, is_listed_collected_and_dumped_on_dotnet_5) {
    check_from_outside((container_options){.runtime = 5}, "mini");
}

LIVE_TEST(full_container, is_listed_collected_and_dumped_on_dotnet_7) {
    check_from_outside((container_options){.runtime = 7}, "mini");
}

LIVE_TEST(full_container, is_listed_collected_and_dumped_on_dotnet_9) {
    check_from_outside((container_options){.runtime = 9}, "mini");
}

LIVE_TEST(container, with_its_own_user_and_tmpdir) {
    json_t *entry =
        check_from_outside((container_options){.user = NOBODY, .tmpdir = "/var/tmp/shop"}, "mini");
    CHECK(equal(text_member(entry, "user"), "nobody"));
}

// As systemd's PrivateTmp.
LIVE_TEST(container, with_only_a_private_tmp) {
    check_from_outside((container_options){.shares_pids = true, .tmp_on_disk = true}, "mini");
}

LIVE_TEST(container, a_folder_at_the_same_path_inside_is_not_taken_for_ours) {
    app shop = container_start((container_options){0});
    const char *twin = format("/proc/%s/root%s", shop.pid, scratch_path("work"));
    run_tool(WORDS("mkdir", "-p", twin));

    check_dumps_here(&shop, "mini");
    CHECK(count_files(format("%s/*", twin)) == 0);
}

LIVE_TEST(container, two_that_are_both_pid_1_are_told_apart) {
    app small = container_start((container_options){0});
    app large = container_start((container_options){0});
    check_collects(&large);

    child *collector = CLRWATCH("collect", "-p", small.pid, "-o", "-", QUICKLY);
    CHECK(await_samples(collector, collector->stdout_path, HEAP, 1).last < 50e6);
    app_exit(&small);
    EXPECT_EXIT_SAYING(collector, DONE, format("pid %s. exited", small.pid));
}

LIVE_TEST(container, a_rule_dumps_it_under_the_pid_that_we_see) {
    app shop = container_start((container_options){0});
    const char *files_before = container_files(&shop);
    app_do(&shop, "hold 50");

    EXPECT_EXIT(CLRWATCH("watch", "-p", shop.pid, "--dump-when", "heap > 40MB", "--dump-type",
                         "mini", "--dump-dir", "dumps", QUICKLY),
                DONE);
    check_dumps_in("dumps", 1);
    CHECK(count_files(format("dumps/Shop-%s-*.dmp", shop.pid)) == 1);
    CHECK(equal(container_files(&shop), files_before));
}
