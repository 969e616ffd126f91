#include "tui/terminal.h"

#include "base/file.h"
#include "base/memory.h"
#include "tui/tty_modes.h"

#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_SIDE = 1000,
    ESCAPE_DELAY_MS = 10,
    CONTROL_L = 12,
};

struct terminal {
    FILE *output; /* a file in memory */
    FILE *input;
    bool has_keys, unicode, entered;
    SCREEN *screen;
};

static void take_output(terminal *tty, buffer *out) {
    buffer bytes = {0};
    fflush(tty->output);
    file_read_fd(fileno(tty->output), SIZE_MAX, &bytes);
    buffer_add(out, bytes.data, bytes.size);
    buffer_free(&bytes);
    if (ftruncate(fileno(tty->output), 0) == 0)
        rewind(tty->output);
}

static FILE *open_keys(void) {
    int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

static void do_nothing(int signal) {
    (void)signal;
}

static bool can_move_cursor(void) {
    return tigetstr("cup") != NULL;
}

terminal *terminal_open(void) {
    const char *type = getenv("TERM");
    if (!type || !*type || strcmp(type, "dumb") == 0 || !tty_is_ours(STDOUT_FILENO))
        return NULL;
    terminal *tty = must_alloc(sizeof *tty);
    int memory = memfd_create("clrwatch-view", MFD_CLOEXEC);
    tty->output = memory < 0 ? NULL : fdopen(memory, "w");
    tty->input = open_keys();
    tty->has_keys = tty->input != NULL;
    setlocale(LC_CTYPE, "");
    tty->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    use_env(FALSE);
    /* A terminal that this machine has never heard of is most likely an xterm of some kind. */
    const char *const types[] = {type, "xterm-256color", "xterm"};
    /* ncurses takes the signals that it finds at their default, and they are the loop's. */
    static const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction actions[ARRAY_LEN(numbers)];
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = do_nothing}, &actions[i]);
    for (size_t i = 0; i < ARRAY_LEN(types) && tty->output && !tty->screen; i++)
        tty->screen = newterm(types[i], tty->output, tty->has_keys ? tty->input : stdin);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaction(numbers[i], &actions[i], NULL);
    if (!tty->screen || !can_move_cursor()) {
        terminal_close(tty);
        return NULL;
    }
    noecho();
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    return tty;
}

void terminal_close(terminal *tty) {
    if (tty->screen) {
        endwin();
        delscreen(tty->screen);
    }
    if (tty->output)
        fclose(tty->output);
    if (tty->input)
        fclose(tty->input);
    free(tty);
}

int terminal_input(const terminal *tty) {
    return tty->has_keys ? fileno(tty->input) : -1;
}

bool terminal_enter(terminal *tty, buffer *out) {
    static const char *const undoing[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    if (tty->entered || !tty_is_ours(STDOUT_FILENO))
        return tty->entered;
    buffer farewell = {0};
    for (size_t i = 0; i < ARRAY_LEN(undoing); i++) {
        const char *code = tigetstr(undoing[i]);
        if (code)
            buffer_add(&farewell, code, strcspn(code, "$")); /* without any padding */
    }
    tty_modes_enter(STDOUT_FILENO, buffer_text(&farewell));
    buffer_free(&farewell);
    tty->entered = true;
    clear();
    refresh();
    keypad(stdscr, TRUE);
    curs_set(0);
    take_output(tty, out);
    return true;
}

void terminal_leave(terminal *tty, buffer *out) {
    if (!tty->entered)
        return;
    tty->entered = false;
    endwin();
    take_output(tty, out);
    tty_modes_leave();
}

frame terminal_new_frame(const terminal *tty) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size_t width = size.ws_col ? size.ws_col : 80;
    size_t height = size.ws_row ? size.ws_row : 24;
    return frame_new(width < MAX_SIDE ? width : MAX_SIDE, height < MAX_SIDE ? height : MAX_SIDE,
                     tty->unicode);
}

void terminal_draw(terminal *tty, const frame *screen, buffer *out) {
    static const attr_t styles[] = {
        [STYLE_PLAIN] = A_NORMAL, [STYLE_BOLD] = A_BOLD, [STYLE_REVERSE] = A_REVERSE};
    if (is_term_resized((int)screen->height, (int)screen->width)) {
        resize_term((int)screen->height, (int)screen->width);
        clearok(curscr, TRUE);
    }
    erase();
    for (size_t row = 0; row < screen->height; row++) {
        attr_set(styles[screen->lines[row].style], 0, NULL);
        mvaddstr((int)row, 0, buffer_text(&screen->lines[row].text));
    }
    refresh();
    take_output(tty, out);
}

input_kind terminal_read_key(terminal *tty, view_command *command) {
    static const struct {
        int key;
        view_command command;
    } keys[] = {{'p', VIEW_PAUSE},           {'P', VIEW_PAUSE},
                {'r', VIEW_RESUME},          {'R', VIEW_RESUME},
                {KEY_UP, VIEW_UP},           {'k', VIEW_UP},
                {KEY_DOWN, VIEW_DOWN},       {'j', VIEW_DOWN},
                {KEY_PPAGE, VIEW_PAGE_UP},   {' ', VIEW_PAGE_DOWN},
                {KEY_NPAGE, VIEW_PAGE_DOWN}, {KEY_HOME, VIEW_TOP},
                {KEY_END, VIEW_BOTTOM}};
    for (int key = tty->entered ? getch() : ERR; key != ERR; key = getch()) {
        if (key == 'q' || key == 'Q')
            return INPUT_QUIT;
        if (key == CONTROL_L) {
            clearok(curscr, TRUE);
            return INPUT_REDRAW;
        }
        for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
            if (keys[i].key == key) {
                *command = keys[i].command;
                return INPUT_COMMAND;
            }
        }
    }
    return INPUT_NONE;
}
