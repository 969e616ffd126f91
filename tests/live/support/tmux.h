/* clrwatch on a real screen: started from a shell with job control, in a private tmux server. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns clrwatch's pid, once it is running. Skips the test without tmux. */
pid_t tmux_start_clrwatch(int columns, int rows, const char *const *arguments);

/* Every field may be left out. */
typedef struct {
    const char *const *environment;   /* NAME=VALUE, for clrwatch */
    const char *const *shell_wrapper; /* a command that the shell runs under, such as nsenter */
} tmux_options;

pid_t tmux_start_clrwatch_with(int columns, int rows, const char *const *arguments,
                               tmux_options options);

/* `key` is one of tmux's names: q, Down, NPage, C-z. */
void tmux_press(const char *key);
void tmux_enter(const char *line);
void tmux_resize(int columns, int rows);

const char *tmux_screen(void);
bool on_screen(const char *pattern);

/* The terminal's modes, screen, cursor and keypad are as they were before clrwatch ran. */
bool tmux_terminal_restored(void);

/* Waits until clrwatch has ended and the shell answers again. */
int tmux_exit_code(void);
