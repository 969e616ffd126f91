// Bare clrwatch, in a pid namespace, where it can list no process but the test's own.
#include "view/screen.h"

#include "targets/commands.h"
#include "targets/namespaces.h"

static const char *const NO_ARGUMENTS[] = {NULL};

static pid_t pick_a_late_shop(void) {
    child *space = child_start(in_new_pid_space(WORDS("sh", "-c", "echo ready; exec sleep 600")),
                               (child_options){0});
    WAIT_FOR(space, contains(child_stdout(space), "ready"));
    pid_t member = only_child_of(space->pid);
    pid_t picker = tmux_start_clrwatch_with(
        100, 30, NO_ARGUMENTS, (tmux_options){.shell_wrapper = in_pid_space_of(member, NULL)});
    WAIT_UNTIL(on_screen("No \\.NET process is in sight"));

    app shop = command_start(in_pid_space_of(member, WORDS(dependency("runtimes/8/dotnet"),
                                                           dependency("apps/Shop/Shop.dll"))),
                             (child_options){0});
    int pid = await_ready(&shop);
    WAIT_UNTIL(on_screen(format("^ +%d  Shop ", pid)));
    press_for("Enter", format("^Shop  pid %d .*Running$", pid));
    return picker;
}

LIVE_TEST(view_picker, enter_monitors_and_ctrl_z_and_q_still_work) {
    pick_a_late_shop();
    tmux_press("C-z");
    WAIT_UNTIL(on_screen("Stopped") && tmux_terminal_restored());
    tmux_enter("fg");
    WAIT_UNTIL(on_screen("Running$"));
    quit_view();
    CHECK(tmux_terminal_restored());
}

LIVE_TEST(view_picker, signals_still_work_after_enter) {
    CHECK(kill(pick_a_late_shop(), SIGTERM) == 0);
    CHECK(tmux_exit_code() == DONE && tmux_terminal_restored());
}

LIVE_TEST(view_picker, without_a_terminal_it_prints_help) {
    child *bare = EXPECT_EXIT(clrwatch_start(NO_ARGUMENTS, (child_options){0}), BAD_USAGE);
    CHECK(contains(child_stderr(bare), "Usage:"));
}
