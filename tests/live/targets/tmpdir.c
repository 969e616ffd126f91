#include "targets/reach.h"

#include <string.h>

enum {
    MAX_SOCKET_PATH = 107
};

static const char *folder_of_length(size_t length) {
    const char *stem = scratch_path("");
    const char *folder = format("%s%0*d", stem, (int)(length - strlen(stem)), 0);
    make_folder(folder, 0755);
    return folder;
}

static app start_with_tmpdir(int runtime, const char *folder) {
    return app_start(
        (app_options){.runtime = runtime, .environment = WORDS(format("TMPDIR=%s", folder))});
}

static void check_is_reached(const app *shop) {
    CHECK(equal(text_member(listed(shop), "runtime"), shop->version));
    check_collects(shop);
}

LIVE_TEST(tmpdir, of_its_own_is_found) {
    app shop = start_with_tmpdir(8, format("%s/", folder_of_length(40)));
    CHECK(count_files(scratch_path("tmp/*")) == 0);
    check_is_reached(&shop);
    check_dumps_here(&shop, "mini");
}

LIVE_TEST(tmpdir, may_be_relative) {
    make_folder(scratch_path("own"), 0755);
    app shop = start_with_tmpdir(8, "../own");
    CHECK(count_files(scratch_path("own/dotnet-diagnostic-*")) == 1);
    check_is_reached(&shop);
}

static void check_cut_name(int runtime) {
    const char *folder = folder_of_length(80);
    app shop = start_with_tmpdir(runtime, folder);
    const char *socket = first_file(format("%s/dotnet-diagnostic-*", folder));
    CHECK(socket && strlen(socket) == MAX_SOCKET_PATH && !contains(socket, "-socket"));
    check_is_reached(&shop);
}

LIVE_TEST(tmpdir, may_cut_the_sockets_name_short_on_dotnet_3_1) {
    check_cut_name(3);
}

LIVE_TEST(tmpdir, may_cut_the_sockets_name_short_on_dotnet_8) {
    check_cut_name(8);
}

LIVE_TEST(tmpdir, may_cut_the_sockets_name_short_on_dotnet_10) {
    check_cut_name(10);
}

LIVE_TEST(full_tmpdir, may_cut_the_sockets_name_short_on_dotnet_11) {
    check_cut_name(11);
}

LIVE_TEST(tmpdir, too_long_for_any_socket_is_explained) {
    const size_t lengths[] = {95, 120};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        app shop = start_with_tmpdir(8, folder_of_length(lengths[i]));
        listed(&shop);
        EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", shop.pid, BY_RUNTIME), UNREACHABLE,
                           "TMPDIR is too long");
    }
}

// What is left of the name has no pid in it, so it fits every process with that TMPDIR.
LIVE_TEST(tmpdir, a_name_cut_before_the_pid_is_not_credited_to_others) {
    const char *folder = folder_of_length(90);
    const char *const *environment = WORDS(format("TMPDIR=%s", folder));
    child *sleeper =
        child_start(WORDS("sleep", "600"), (child_options){.environment = environment});
    app shop = start_with_tmpdir(8, folder);
    CHECK(exists(format("%s/dotnet-diagnosti", folder)));

    check_is_reached(&shop);
    CHECK(!entry_in(CLRWATCH("ps", "--format", "json"), sleeper->pid));
    app second = start_with_tmpdir(8, folder);
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", second.pid, BY_RUNTIME), UNREACHABLE,
                       "TMPDIR is too long");
}
