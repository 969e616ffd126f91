#include "support/tmux.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "support/check.h"
#include "support/clrwatch.h"
#include "support/files.h"
#include "support/scratch.h"

#define TMUX(...) run_tmux(WORDS(__VA_ARGS__))

static const char *initial_state;
static pid_t clrwatch_pid;

static const char **tmux_command(const char *const *arguments) {
    return concat_words(WORDS("tmux", "-u", "-f", "/dev/null", "-S", scratch_path("tmux")),
                        arguments);
}

// -N keeps a client from starting a server of its own, which teardown would not know of.
static const char *run_tmux(const char *const *arguments) {
    return run_tool(tmux_command(concat_words(WORDS("-N"), arguments)));
}

static const char *pane_property(const char *template) {
    return line_matching(TMUX("display-message", "-p", template), ".");
}

static const char *terminal_state(void) {
    int fd = open(pane_property("#{pane_tty}"), O_RDONLY | O_NOCTTY | O_CLOEXEC);
    struct termios modes;
    CHECK(fd >= 0 && tcgetattr(fd, &modes) == 0);
    close(fd);
    return format("%x %x %x %s", modes.c_iflag, modes.c_oflag, modes.c_lflag,
                  pane_property("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} "
                                "#{keypad_flag} #{mouse_any_flag}"));
}

static bool server_listening(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("tmux"));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return connected;
}

static void start_shell(int columns, int rows, const char *const *wrapper) {
    child *server = child_start(tmux_command(WORDS("-D")), (child_options){0});
    WAIT_FOR(server, server_listening());
    // Unlike bash, dash never repairs a terminal that a command has left in a mess.
    if (!find_program("dash"))
        skip("needs dash on PATH");
    run_tmux(concat_words(
        WORDS("new-session", "-d", "-x", format("%d", columns), "-y", format("%d", rows)),
        concat_words(wrapper, WORDS("env", "PS1=prompt>", "dash", "-i"))));
    WAIT_FOR(server, on_screen("^prompt>"));
}

// As we see it: in a pid namespace, the job knows itself by another number.
static pid_t foreground_job(void) {
    const char *group = run_tool(WORDS("ps", "-o", "tpgid=", "-p", pane_property("#{pane_pid}")));
    pid_t leader = (pid_t)strtol(group, NULL, 10);
    CHECK(leader > 1);
    return leader;
}

pid_t tmux_start_clrwatch(int columns, int rows, const char *const *arguments) {
    return tmux_start_clrwatch_with(columns, rows, arguments, (tmux_options){0});
}

pid_t tmux_start_clrwatch_with(int columns, int rows, const char *const *arguments,
                               tmux_options options) {
    start_shell(columns, rows, options.shell_wrapper);
    initial_state = terminal_state();

    const char *pid_file = scratch_path("clrwatch.pid");
    const char *script = format("echo $$ > %s\n", pid_file);
    for (size_t i = 0; options.environment && options.environment[i]; i++)
        script = format("%sexport '%s'\n", script, options.environment[i]);
    script = format("%sexec '%s'", script, clrwatch_binary());
    for (size_t i = 0; arguments[i]; i++)
        script = format("%s '%s'", script, arguments[i]);
    write_file(scratch_path("launch"), format("%s\n", script));
    tmux_enter(format("dash %s", scratch_path("launch")));

    WAIT_UNTIL(*whole_lines(read_file(pid_file)));
    clrwatch_pid =
        options.shell_wrapper ? foreground_job() : (pid_t)strtol(read_file(pid_file), NULL, 10);
    kill_at_teardown(clrwatch_pid);
    return clrwatch_pid;
}

void tmux_press(const char *key) {
    TMUX("send-keys", key);
}

void tmux_enter(const char *line) {
    TMUX("send-keys", "-l", format("%s\r", line));
}

void tmux_resize(int columns, int rows) {
    TMUX("resize-window", "-x", format("%d", columns), "-y", format("%d", rows));
}

const char *tmux_screen(void) {
    const char *screen = TMUX("capture-pane", "-p");
    remember_screen(screen);
    return screen;
}

bool on_screen(const char *pattern) {
    return matches(tmux_screen(), pattern);
}

bool tmux_terminal_restored(void) {
    return equal(terminal_state(), initial_state);
}

int tmux_exit_code(void) {
    WAIT_UNTIL((tmux_screen(), process_state(clrwatch_pid) == 0));
    tmux_enter("echo code=$?.");
    const char *answer = "code=[0-9]+\\.";
    WAIT_UNTIL(on_screen(answer));
    const char *digits = strrchr(line_matching(tmux_screen(), answer), '=');
    CHECK(digits);
    return (int)strtol(digits + 1, NULL, 10);
}
