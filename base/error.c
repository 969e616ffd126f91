#include "base/error.h"

#include "base/buffer.h"

#include <stdio.h>

void error_set(error *err, error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->cause, sizeof err->cause, format, arguments);
    va_end(arguments);
    err->code = code;
    err->remedy[0] = '\0';
}

void error_set_remedy(error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->remedy, sizeof err->remedy, format, arguments);
    va_end(arguments);
}

void error_add_context(error *err, const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_printf(&text, ": %s", err->cause);
    snprintf(err->cause, sizeof err->cause, "%s", buffer_text(&text));
    buffer_free(&text);
}
