#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "target/process_listing.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PID,
    NAME,
    RUNTIME,
    USER,
    RSS,
    CONTAINER,
    COMMAND,
    COLUMN_COUNT,
};

static const char *or_null(const char *text) {
    return text[0] ? text : NULL;
}

static void add_json(buffer *out, const process_listing *found) {
    buffer_add_char(out, '[');
    for (size_t i = 0; i < found->count; i++) {
        const listed_process *entry = &found->items[i];
        buffer_add_text(out, i ? ",\n{" : "\n{");
        json_number_member(out, "pid", entry->pid);
        json_text_member(out, "name", entry->who.name);
        json_text_member(out, "runtime", or_null(entry->runtime));
        json_text_member(out, "user", entry->user.text);
        json_number_member(out, "rss", entry->rss);
        json_text_member(out, "container", or_null(entry->container.text));
        json_text_member(out, "command", entry->who.command);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, found->count ? "\n]\n" : "]\n");
}

/* Row 0 is the heading. */
static void add_cell(buffer *out, const process_listing *found, size_t row, int column) {
    static const char *const headings[] = {"PID", "NAME",      "RUNTIME", "USER",
                                           "RSS", "CONTAINER", "COMMAND"};
    if (row == 0) {
        buffer_add_text(out, headings[column]);
        return;
    }
    const listed_process *entry = &found->items[row - 1];
    short_text pid = format_exact(entry->pid);
    short_text rss = isnan(entry->rss) ? (short_text){""} : format_size(entry->rss);
    const char *const cells[] = {pid.text,          entry->who.name, entry->runtime,
                                 entry->user.text,  rss.text,        entry->container.text,
                                 entry->who.command};
    text_add_printable(out, cells[column][0] ? cells[column] : "-");
}

static size_t count_characters(const char *text) {
    size_t count = 0;
    for (; *text; count++)
        text_next(&text);
    return count;
}

static void cut_line(buffer *line, size_t width) {
    const char *at = buffer_text(line);
    for (; *at && width; width--)
        text_next(&at);
    buffer_truncate(line, (size_t)(at - buffer_text(line)));
}

static void add_table(buffer *out, const process_listing *found) {
    size_t widths[COLUMN_COUNT] = {0};
    buffer cell = {0};
    buffer line = {0};
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t row = 0; row <= found->count; row++) {
            buffer_truncate(&line, 0);
            for (int column = 0; column < COLUMN_COUNT; column++) {
                buffer_truncate(&cell, 0);
                add_cell(&cell, found, row, column);
                size_t width = count_characters(buffer_text(&cell));
                if (width > widths[column])
                    widths[column] = width;
                bool to_right = column == PID || column == RSS;
                buffer_add_repeated(&line, ' ', to_right ? widths[column] - width : 0);
                buffer_add_text(&line, buffer_text(&cell));
                if (column != COMMAND)
                    buffer_add_repeated(&line, ' ', 2 + (to_right ? 0 : widths[column] - width));
            }
            cut_line(&line, window.ws_col ? window.ws_col : SIZE_MAX);
            if (pass == 1)
                buffer_printf(out, "%s\n", buffer_text(&line));
        }
    }
    buffer_free(&cell);
    buffer_free(&line);
}

int command_ps(options *chosen) {
    process_listing found = process_listing_read();
    buffer text = {0};
    if (chosen->format == 1)
        add_json(&text, &found);
    else if (found.count)
        add_table(&text, &found);
    else
        say("no .NET process is in sight%s", geteuid() ? "; root also sees other users'" : "");
    int code = print_result(&text);
    buffer_free(&text);
    process_listing_free(&found);
    return code;
}
