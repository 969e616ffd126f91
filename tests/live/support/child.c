#include "support/child.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/files.h"
#include "support/scratch.h"

enum {
    MAX_CHILDREN = 128,
    MAX_INHERITED_FD = 1024,
    START_FAILED = 127,
    TRANSCRIPT_BYTES = 3000
};

static child children[MAX_CHILDREN];
static size_t child_count;
static int descendant_pidfds[MAX_CHILDREN];
static size_t descendant_count;

// Fixed, so that the caller's DOTNET_*, locale and terminal settings cannot change a result.
static const char **environment_with(const char *const *overrides) {
    const char *search_path = getenv("PATH");
    const char *const *defaults =
        WORDS(format("PATH=%s", search_path ? search_path : "/usr/bin:/bin"),
              format("HOME=%s", scratch_path("target")), format("TMPDIR=%s", scratch_path("tmp")),
              "LANG=C.UTF-8", "TERM=xterm-256color", "DOTNET_CLI_TELEMETRY_OPTOUT=1",
              "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
              format("ASAN_OPTIONS=exitcode=%d", SANITIZER_EXIT_CODE),
              format("UBSAN_OPTIONS=exitcode=%d:print_stacktrace=1", SANITIZER_EXIT_CODE));

    const char **environment = concat_words(overrides, NULL);
    for (size_t i = 0; defaults[i]; i++) {
        size_t name_length = strcspn(defaults[i], "=") + 1;
        bool overridden = false;
        for (size_t j = 0; environment[j]; j++)
            overridden = overridden || strncmp(environment[j], defaults[i], name_length) == 0;
        if (!overridden)
            environment = concat_words(environment, WORDS(defaults[i]));
    }
    return environment;
}

static bool redirect(int stream, int chosen_fd, const char *default_path, int flags) {
    int fd = chosen_fd > 0 ? chosen_fd : open(default_path, flags, 0600);
    return dup2(fd, stream) == stream;
}

static bool connect_streams(const child *process, child_options options) {
    if (options.terminal) {
        int terminal = open(options.terminal, O_RDWR);
        if (terminal < 0)
            return false;
        options.stdin_fd = options.stdout_fd = options.stderr_fd = terminal;
    }
    int log_flags = O_WRONLY | O_CREAT | O_APPEND;
    return redirect(STDIN_FILENO, options.stdin_fd, "/dev/null", O_RDONLY) &&
           redirect(STDOUT_FILENO, options.stdout_fd, process->stdout_path, log_flags) &&
           redirect(STDERR_FILENO, options.stderr_fd, process->stderr_path, log_flags);
}

static void reset_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
}

static bool become_user(uid_t user) {
    return setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0;
}

static bool set_up_child(const child *process, child_options options) {
    reset_signals();
    if (setsid() < 0 || !connect_streams(process, options))
        return false;
    for (int fd = STDERR_FILENO + 1; fd < MAX_INHERITED_FD; fd++)
        close(fd);
    return (!options.prepare || options.prepare()) &&
           (!options.folder || chdir(options.folder) == 0) &&
           (!options.user || become_user(options.user)) &&
           // A test that crashes or times out gets no teardown.
           prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

child *child_start(const char *const *argv, child_options options) {
    CHECK(child_count < MAX_CHILDREN);
    const char *program = contains(argv[0], "/") ? argv[0] : find_program(argv[0]);
    if (!program)
        skip(format("needs %s on PATH", argv[0]));

    child *process = &children[child_count];
    *process = (child){.command = join_words(argv),
                       .stdout_path = scratch_path(format("logs/%zu.out", child_count)),
                       .stderr_path = scratch_path(format("logs/%zu.err", child_count))};
    (void)unlink(process->stdout_path);
    (void)unlink(process->stderr_path);
    const char **environment = environment_with(options.environment);

    process->pid = fork();
    CHECK(process->pid >= 0);
    if (process->pid == 0) {
        if (set_up_child(process, options))
            execve(program, (char *const *)argv, (char *const *)environment);
        _exit(START_FAILED);
    }
    child_count++;
    return process;
}

static void reap(child *process, int flags) {
    int status;
    if (process->reaped || waitpid(process->pid, &status, flags) != process->pid)
        return;
    process->reaped = true;
    process->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

bool child_running(child *process) {
    reap(process, WNOHANG);
    return !process->reaped;
}

void child_signal(child *process, int signal_number) {
    CHECK_MSG(child_running(process), "process %d has ended too early", process->pid);
    CHECK(kill(process->pid, signal_number) == 0);
}

int child_wait(child *process) {
    WAIT_UNTIL(!child_running(process));
    return process->exit_code;
}

const char *child_stdout(const child *process) {
    return read_file(process->stdout_path);
}

const char *child_stderr(const child *process) {
    return read_file(process->stderr_path);
}

const char *run_tool(const char *const *argv) {
    child *tool = child_start(argv, (child_options){0});
    CHECK_MSG(child_wait(tool) == 0, "%s failed", argv[0]);
    // Forgotten again, since waits run tools by the hundred.
    child_count--;
    return child_stdout(tool);
}

char process_state(pid_t pid) {
    const char *name_end = strrchr(read_file(format("/proc/%d/stat", pid)), ')');
    if (!name_end)
        return 0;
    return name_end[2];
}

// A pidfd cannot hit a stranger that has since been given the same pid.
void kill_at_teardown(pid_t descendant) {
    CHECK(descendant_count < MAX_CHILDREN);
    descendant_pidfds[descendant_count++] = (int)syscall(SYS_pidfd_open, descendant, 0);
}

static const char *head_and_tail(const char *text) {
    size_t length = strlen(text);
    if (length <= TRANSCRIPT_BYTES)
        return text;
    int half = TRANSCRIPT_BYTES / 2;
    return format("%.*s\n[...]\n%s", half, text, text + length - half);
}

const char *children_transcript(void) {
    const char *transcript = "";
    for (size_t i = 0; i < child_count; i++) {
        child *process = &children[i];
        const char *state = child_running(process) ? format("state %c", process_state(process->pid))
                                                   : format("exit code %d", process->exit_code);
        transcript = format("%s--- process %d, %s: %s\n%s%s", transcript, process->pid, state,
                            process->command, head_and_tail(child_stdout(process)),
                            head_and_tail(child_stderr(process)));
    }
    return transcript;
}

void children_check_sanitizers(void) {
    for (size_t i = 0; i < child_count; i++) {
        child *process = &children[i];
        bool aborted = !child_running(process) && process->exit_code == SANITIZER_EXIT_CODE;
        CHECK_MSG(!aborted && !matches(child_stderr(process), "Sanitizer|runtime error:"),
                  "a sanitizer found a fault in process %d", process->pid);
    }
}

void children_kill(void) {
    for (size_t i = 0; i < descendant_count; i++)
        syscall(SYS_pidfd_send_signal, descendant_pidfds[i], SIGKILL, NULL, 0);
    for (size_t i = 0; i < child_count; i++) {
        child *process = &children[i];
        if (process->reaped)
            continue;
        // The group holds a target's createdump; a child just forked has no group yet.
        kill(-process->pid, SIGKILL);
        kill(process->pid, SIGKILL);
        reap(process, 0);
    }
}

void children_forget(void) {
    children_check_sanitizers();
    children_kill();
    child_count = 0;
}
