#include "targets/commands.h"
#include "targets/reach.h"

static app start_as_nobody(void) {
    require_root("to run the target as another user");
    CHECK(chmod(scratch_path("tmp"), 01777) == 0);
    app shop = command_start(public_dotnet_command(8, "Shop"), (child_options){.user = NOBODY});
    await_ready(&shop);
    return shop;
}

LIVE_TEST(other_user, is_listed_and_collected) {
    app shop = start_as_nobody();
    CHECK(equal(text_member(listed(&shop), "user"), "nobody"));
    check_collects(&shop);
}

static void check_dump_into_folder_with(mode_t mode) {
    app shop = start_as_nobody();
    CHECK(chmod(".", mode) == 0);
    check_dumps_here(&shop, "mini");
    CHECK((file_status(".").st_mode & 07777) == mode);
    app_exit(&shop);
}

LIVE_TEST(other_user, is_dumped_into_a_folder_that_it_cannot_write) {
    check_dump_into_folder_with(0755);
}

LIVE_TEST(other_user, is_dumped_into_a_folder_that_it_cannot_enter) {
    check_dump_into_folder_with(0700);
}
