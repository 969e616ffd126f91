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
#include <term.h>
#include <unistd.h>

enum {
    MAX_SIDE = 1000,
    ESCAPE_DELAY_MS = 10,
};

struct terminal {
    FILE *output; /* a file in memory */
    FILE *input;
    bool has_keys, unicode, entered;
    SCREEN *screen;
    attr_t styles[STYLE_COUNT];
    frame shown; /* empty while all must be drawn anew */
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

/* Checked before newterm, which leaks memory when it fails. */
static bool is_known(const char *type) {
    int status = 0;
    return setupterm(type, STDOUT_FILENO, &status) == OK && del_curterm(cur_term) == OK;
}

static bool can_move_cursor(void) {
    return tigetstr("cup") != NULL;
}

/* The terminal's own background stays, so of 256 colours these are mid-tones that read on both a
 * light and a dark one. */
static void choose_styles(terminal *tty) {
    static const struct {
        attr_t attributes;
        short of_8, of_256; /* -1 for the terminal's own colour */
    } looks[STYLE_COUNT] = {
        [STYLE_PLAIN] = {A_NORMAL, -1, -1},
        [STYLE_BOLD] = {A_BOLD, -1, -1},
        [STYLE_FAINT] = {A_NORMAL, -1, 244},
        [STYLE_REVERSE] = {A_REVERSE, -1, -1},
        [STYLE_GOOD] = {A_BOLD, COLOR_GREEN, 34},
        [STYLE_WARNING] = {A_BOLD, COLOR_MAGENTA, 166},
        [STYLE_ALERT] = {A_BOLD, COLOR_RED, 197},
        [STYLE_FIRST_CURVE] = {A_NORMAL, COLOR_BLUE, 32},
        [STYLE_SECOND_CURVE] = {A_NORMAL, COLOR_MAGENTA, 134},
        [STYLE_THIRD_CURVE] = {A_NORMAL, COLOR_GREEN, 36},
        [STYLE_IN_FIRST_CURVE] = {A_REVERSE, COLOR_BLUE, 32},
    };
    const char *refusal = getenv("NO_COLOR");
    bool colours =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = 0; style < STYLE_COUNT; style++) {
        int colour = COLORS == 256 ? looks[style].of_256 : looks[style].of_8;
        tty->styles[style] = looks[style].attributes;
        if (colours && colour >= 0 && init_pair((short)style, (short)colour, -1) == OK)
            tty->styles[style] |= (attr_t)COLOR_PAIR(style);
    }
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
    /* ncurses installs handlers for signals left at their default, but the loop needs these. */
    static const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction actions[ARRAY_LEN(numbers)];
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = do_nothing}, &actions[i]);
    for (size_t i = 0; i < ARRAY_LEN(types) && tty->output && !tty->screen; i++)
        if (is_known(types[i]))
            tty->screen = newterm(types[i], tty->output, tty->has_keys ? tty->input : stdin);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaction(numbers[i], &actions[i], NULL);
    if (!tty->screen || !can_move_cursor()) {
        terminal_close(tty);
        return NULL;
    }
    choose_styles(tty);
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
    frame_free(&tty->shown);
    free(tty);
}

int terminal_input(const terminal *tty) {
    return tty->has_keys ? fileno(tty->input) : -1;
}

bool terminal_enter(terminal *tty, buffer *out) {
    static const char *const undoing[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    if (tty->entered || !tty_is_ours(STDOUT_FILENO))
        return tty->entered;
    buffer exit_sequence = {0};
    for (size_t i = 0; i < ARRAY_LEN(undoing); i++) {
        const char *code = tigetstr(undoing[i]);
        if (code)
            buffer_add(&exit_sequence, code, strcspn(code, "$")); /* without any padding */
    }
    tty_modes_enter(STDOUT_FILENO, buffer_text(&exit_sequence));
    buffer_free(&exit_sequence);
    tty->entered = true;
    frame_free(&tty->shown);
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
    int width = size.ws_col ? size.ws_col : 80;
    int height = size.ws_row ? size.ws_row : 24;
    return frame_new(width < MAX_SIDE ? width : MAX_SIDE, height < MAX_SIDE ? height : MAX_SIDE,
                     tty->unicode);
}

/* Draws the cells in runs of one style. */
static void draw_cells(const terminal *tty, const cell *cells, int row, int first, int end) {
    wchar_t run[MAX_SIDE];
    for (int next = first; first < end; first = next) {
        int count = 0;
        for (; next < end && (cells[next].style == cells[first].style || !cells[next].glyph);
             next++)
            if (cells[next].glyph)
                run[count++] = (wchar_t)cells[next].glyph;
        attrset((int)tty->styles[cells[first].style]);
        mvaddnwstr(row, first, run, count);
    }
    attrset(A_NORMAL);
}

/* Passes only changed cells to ncurses, which is slow. A wide glyph goes as both halves. */
static bool draw_changes(terminal *tty, const frame *screen, int row) {
    const cell *cells = screen->cells + (size_t)row * (size_t)screen->width;
    cell *shown = tty->shown.cells + (size_t)row * (size_t)screen->width;
    bool has_changed = false;
    for (int first = 0, end = 0; first < screen->width; first = end) {
        while (end < screen->width && (memcmp(&cells[end], &shown[end], sizeof(cell)) != 0 ||
                                       (end > first && !cells[end].glyph)))
            end++;
        if (end == first) {
            end++;
            continue;
        }
        draw_cells(tty, cells, row, first - !cells[first].glyph, end);
        has_changed = true;
    }
    memcpy(shown, cells, (size_t)screen->width * sizeof(cell));
    return has_changed;
}

void terminal_draw(terminal *tty, const frame *screen, buffer *out) {
    if (is_term_resized(screen->height, screen->width)) {
        resize_term(screen->height, screen->width);
        clearok(curscr, TRUE);
        frame_free(&tty->shown);
    }
    bool has_changed = !tty->shown.cells;
    if (has_changed) {
        tty->shown = frame_new(screen->width, screen->height, screen->unicode);
        erase();
    }
    for (int row = 0; row < screen->height; row++)
        has_changed |= draw_changes(tty, screen, row);
    if (!has_changed)
        return;
    refresh();
    take_output(tty, out);
}

keypress terminal_read_key(terminal *tty) {
    static const struct {
        wint_t code;
        keypress key;
    } named[] = {{KEY_UP, PRESS_UP},
                 {KEY_DOWN, PRESS_DOWN},
                 {KEY_LEFT, PRESS_LEFT},
                 {KEY_RIGHT, PRESS_RIGHT},
                 {KEY_PPAGE, PRESS_PAGE_UP},
                 {KEY_NPAGE, PRESS_PAGE_DOWN},
                 {KEY_HOME, PRESS_HOME},
                 {KEY_END, PRESS_END},
                 {KEY_BTAB, PRESS_BACK_TAB},
                 {KEY_ENTER, PRESS_ENTER},
                 {KEY_BACKSPACE, PRESS_BACKSPACE}};
    wint_t code = 0;
    for (int kind = tty->entered ? get_wch(&code) : ERR; kind != ERR; kind = get_wch(&code)) {
        if (kind == OK && code == PRESS_REDRAW) {
            clearok(curscr, TRUE);
            frame_free(&tty->shown);
        }
        if (kind == OK && code)
            return code == '\r' ? PRESS_ENTER : code == '\b' ? PRESS_BACKSPACE : code;
        for (size_t i = 0; i < ARRAY_LEN(named); i++)
            if (named[i].code == code)
                return named[i].key;
    }
    return PRESS_NONE;
}
