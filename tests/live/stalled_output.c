#include "support/live.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* A runtime whose stream is not read cannot exit. These tests stall clrwatch's output, let the
 * target send several times what its socket holds, and then ask it to leave. */

static app start_noisy_target(void) {
    app beacon = app_start((app_options){.name = "Beacon"});
    app_do(&beacon, "gauges 500");
    return beacon;
}

static child *start_on(const app *target, const char *const *command, child_options streams) {
    const char *const *options = WORDS("-p", target->pid, "--counters", "Test-Beacon", QUICKLY);
    return clrwatch_start(concat_words(command, options), streams);
}

static void let_the_stream_pile_up(const app *beacon) {
    await_beats(beacon, 10);
}

static pipe_ends open_small_pipe(void) {
    pipe_ends ends = open_pipe();
    CHECK(fcntl(ends.write_fd, F_SETPIPE_SZ, 4096) > 0);
    return ends;
}

LIVE_TEST(stalled_output, an_unread_pipe_holds_up_nobody_and_loses_nothing) {
    app beacon = start_noisy_target();
    pipe_ends output = open_small_pipe();
    child *collector = start_on(&beacon, WORDS("collect", "-o", "-"),
                                (child_options){.stdout_fd = output.write_fd});
    double sent = await_beats(&beacon, 12);
    app_exit(&beacon);

    check_counter_csv(drain_until_exit(output.read_fd, "piped.csv", collector));
    EXPECT_EXIT_SAYING(collector, DONE, "exited");

    // A tick that comes early is merged with the next, so a row may stand for a few beats.
    const double longest_step = 3;
    samples beats = samples_in("piped.csv", BEAT);
    for (size_t i = 0; i < beats.count; i++) {
        double step = beats.values[i] - (i > 0 ? beats.values[i - 1] : 0);
        CHECK_MSG(step >= 1 && step <= longest_step, "rows are lost before beat %g",
                  beats.values[i]);
    }
    CHECK(beats.last >= sent - longest_step);
}

LIVE_TEST(stalled_output, a_signal_ends_it_although_the_pipe_is_never_read) {
    app beacon = start_noisy_target();
    pipe_ends output = open_small_pipe();
    child *collector = start_on(&beacon, WORDS("collect", "-o", "-"),
                                (child_options){.stdout_fd = output.write_fd});
    let_the_stream_pile_up(&beacon);

    child_signal(collector, SIGTERM);
    EXPECT_EXIT_SAYING(collector, FAILED, "stdout: the reader has stalled");
    app_exit(&beacon);
}

LIVE_TEST(stalled_output, rows_that_a_named_pipe_never_took_are_missed_beside_a_terminal_too) {
    app beacon = start_noisy_target();
    CHECK(mkfifo("stalled", 0600) == 0);
    int reader = open("stalled", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    CHECK(fcntl(reader, F_SETPIPE_SZ, 4096) > 0);
    pseudo_terminal terminal = open_terminal();
    child *collector = start_on(&beacon, WORDS("collect", "-o", "stalled"),
                                (child_options){.terminal = terminal.path});
    let_the_stream_pile_up(&beacon);

    child_signal(collector, SIGTERM);
    CHECK(contains(drain_until_exit(terminal.read_fd, "screen", collector),
                   "stalled: the reader has stalled"));
    EXPECT_EXIT(collector, FAILED);
    close(reader);
}

LIVE_TEST(stalled_output, a_closed_pipe_is_a_clean_end) {
    app shop = app_start((app_options){0});
    pipe_ends output = open_pipe();
    child *collector = clrwatch_start(WORDS("collect", "-p", shop.pid, "-o", "-", QUICKLY),
                                      (child_options){.stdout_fd = output.write_fd});
    WAIT_FOR(collector, contains(drain(output.read_fd, "piped.csv"), "heap (B)"));
    close(output.read_fd);

    EXPECT_EXIT(collector, DONE);
    CHECK(!said(collector, "cannot write"));
    app_exit(&shop);
}

static void check_unread_terminal(const char *const *command) {
    app beacon = start_noisy_target();
    pseudo_terminal terminal = open_terminal();
    child *run = start_on(&beacon, command, (child_options){.terminal = terminal.path});
    WAIT_FOR(run, contains(drain(terminal.read_fd, "screen"), "Gauge"));

    // The kernel frees some room again as it passes bytes on to the reader's side.
    double enough = app_number(&beacon, "beats") + 12;
    WAIT_FOR(run, (fill_terminal(terminal), app_number(&beacon, "beats") >= enough));
    app_exit(&beacon);

    drain_until_exit(terminal.read_fd, "screen", run);
    EXPECT_EXIT(run, DONE);
}

LIVE_TEST(stalled_output, the_target_can_exit_under_monitor_on_an_unread_terminal) {
    // Without a duration the view would wait for q.
    check_unread_terminal(WORDS("monitor", "--duration", "1h"));
}

LIVE_TEST(stalled_output, the_target_can_exit_under_collect_on_an_unread_terminal) {
    check_unread_terminal(WORDS("collect", "-o", "-"));
}

LIVE_TEST(stalled_output, a_signal_ends_monitor_and_restores_a_terminal_that_is_never_read) {
    app beacon = start_noisy_target();
    pseudo_terminal terminal = open_terminal();
    child *monitor =
        start_on(&beacon, WORDS("monitor"), (child_options){.terminal = terminal.path});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "Gauge"));
    double enough = app_number(&beacon, "beats") + 4;
    WAIT_FOR(monitor, (fill_terminal(terminal), app_number(&beacon, "beats") >= enough));

    EXPECT_CLEAN_STOP(monitor);
    struct termios modes;
    CHECK(tcgetattr(terminal.read_fd, &modes) == 0);
    CHECK((modes.c_lflag & ECHO) && (modes.c_lflag & ICANON));
    app_exit(&beacon);
}

LIVE_TEST(stalled_output, the_target_can_exit_after_ctrl_s) {
    app beacon = start_noisy_target();
    tmux_start_clrwatch(100, 30,
                        WORDS("monitor", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY));
    WAIT_UNTIL(on_screen("Gauge 0000"));
    tmux_press("C-s");
    let_the_stream_pile_up(&beacon);
    app_exit(&beacon);

    // Where Ctrl-S did stop the output, this starts it again.
    tmux_press("C-q");
    WAIT_UNTIL(on_screen("Exited"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE);
}

LIVE_TEST(stalled_output, the_target_can_exit_during_ctrl_z) {
    app beacon = start_noisy_target();
    pid_t monitor = tmux_start_clrwatch(
        100, 30, WORDS("monitor", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY));
    WAIT_UNTIL(on_screen("Gauge 0000"));
    // Keeps the beats going once the suspended one has closed its stream.
    child *witness = start_on(&beacon, WORDS("collect"), (child_options){0});
    await_samples(witness, "counter.csv", BEAT, 1);

    tmux_press("C-z");
    WAIT_UNTIL(process_state(monitor) == 'T');
    let_the_stream_pile_up(&beacon);
    app_exit(&beacon);
    EXPECT_EXIT(witness, DONE);

    tmux_enter("fg");
    WAIT_UNTIL(on_screen("Exited"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE);
    WAIT_UNTIL(tmux_terminal_restored());
}
