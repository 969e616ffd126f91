/* A screenful of text, line by line. No terminal is involved. */
#pragma once

#include "base/buffer.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_REVERSE,
} line_style;

typedef struct {
    buffer text; /* printable, and no wider than the frame */
    size_t columns;
    line_style style;
} frame_line;

typedef struct {
    size_t width, height;
    bool unicode; /* if not, what is not ASCII shows as '?' */
    frame_line *lines;
} frame;

frame frame_new(size_t width, size_t height, bool unicode);
void frame_free(frame *screen);

/* Writes at `column` or, if the line is longer already, at its end. Text that would pass `end` is
 * cut, and marked so. */
void frame_put(frame *screen, size_t row, size_t column, size_t end, const char *text);

/* How many columns frame_put would take for all of it. */
size_t frame_text_width(const frame *screen, const char *text);
