#include "target/notice.h"

#include "base/buffer.h"

void notice_event(const stream *out, stream_event event) {
    event.time = clock_now();
    stream_emit(out, event);
}

void notice(const stream *out, event_kind kind, const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    notice_event(out, (stream_event){.kind = kind, .reason = buffer_text(&text)});
    buffer_free(&text);
}

void notice_error(const stream *out, stream_event event, const error *what) {
    event.reason = what->cause;
    event.remedy = what->remedy[0] ? what->remedy : NULL;
    notice_event(out, event);
}

void notice_waiting(const stream *out, const char *awaited) {
    notice(out, EVENT_NOTE, "waiting for %s; a second signal leaves at once", awaited);
}
