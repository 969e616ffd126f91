#include "cli/messages.h"

#include "base/file.h"
#include "base/text.h"
#include "output/event_text.h"

#include <errno.h>
#include <unistd.h>

#define LAST_WORDS_MS 1000

static sink *messages;

sink *messages_sink(void) {
    if (!messages)
        messages = sink_new(STDERR_FILENO, false);
    return messages;
}

static void send_line(const char *prefix, const char *text) {
    buffer line = {0};
    buffer_add_text(&line, prefix);
    text_add_printable(&line, text);
    buffer_add_char(&line, '\n');
    if (sink_backlog(messages_sink()) < SINK_MAX_BACKLOG)
        sink_write(messages_sink(), buffer_span(&line));
    buffer_free(&line);
}

void say(const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    send_line("clrwatch: ", buffer_text(&text));
    buffer_free(&text);
}

void say_verbatim(const char *line) {
    send_line("", line);
}

void say_event(const stream_event *event) {
    buffer text = {0};
    event_describe(&text, event);
    say("%s", buffer_text(&text));
    if (event->remedy)
        say("%s", event->remedy);
    buffer_free(&text);
}

int say_error(const error *err) {
    say("%s", err->cause);
    if (err->remedy[0])
        say("%s", err->remedy);
    return (int)err->kind;
}

void messages_close(void) {
    if (messages)
        sink_wait(messages, LAST_WORDS_MS);
    sink_free(messages);
    messages = NULL;
}

int print_result(const buffer *text) {
    if (file_write_all(STDOUT_FILENO, text->data, text->size) == text->size || errno == EPIPE)
        return 0;
    say("cannot write to stdout: %s", strerror(errno));
    return ERROR_FAILURE;
}
