/* A screenful of cells. No terminal is involved, and what falls outside it is dropped. */
#pragma once

#include "base/buffer.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_REVERSE,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_ALERT,
    STYLE_FIRST_CURVE,
    STYLE_SECOND_CURVE,
    STYLE_THIRD_CURVE,
    STYLE_IN_FIRST_CURVE, /* its colour is the background */
    STYLE_COUNT,
} cell_style;

typedef struct {
    uint32_t glyph; /* printable; 0 in the right half of a wide one */
    cell_style style;
} cell;

typedef struct {
    int width, height;
    bool unicode; /* if not, what is not ASCII shows as '?' */
    cell *cells;
} frame;

typedef struct {
    int top, left, height, width;
} area;

frame frame_new(int width, int height, bool unicode);
void frame_free(frame *screen);

/* A blank for what is outside. */
cell frame_get(const frame *screen, int row, int column);
/* One column wide. `ascii` stands in for it where it cannot be shown. */
void frame_set(frame *screen, int row, int column, uint32_t glyph, char ascii, cell_style style);
void frame_clear(frame *screen, area part);
void frame_restyle(frame *screen, int row, int column, int end, cell_style style);

/* Writes from left to right along one row. Text that would pass `end` is cut, and marked so. */
typedef struct {
    frame *screen;
    int row, column, end;
} pen;

pen pen_at(frame *screen, area part, int line);
void pen_text(pen *at, cell_style style, const char *text);
void pen_printf(pen *at, cell_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void pen_glyph(pen *at, uint32_t glyph, char ascii, cell_style style);
/* Each takes exactly `width` columns. pen_name cuts the middle, since names differ at the end. */
void pen_left(pen *at, int width, cell_style style, const char *text);
void pen_right(pen *at, int width, cell_style style, const char *text);
void pen_name(pen *at, int width, cell_style style, const char *text);
/* Right-aligns at the pen's `end`, which moves left. False, writing nothing, if there is no
 * room. */
bool pen_at_end(pen *at, cell_style style, const char *text);

int frame_text_width(const frame *screen, const char *text);
/* Breaks printable text into lines, at spaces where it can: gives the next, and steps past it. */
void frame_next_line(const frame *screen, const char **text, int width, buffer *line);
/* Adds the text of a row, without trailing blanks. */
void frame_add_row_text(const frame *screen, int row, buffer *out);
