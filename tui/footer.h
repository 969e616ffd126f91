/* The last lines of a screen: what it has to say or asks, and its keys. */
#pragma once

#include "tui/frame.h"
#include "tui/view.h"

/* `hints` is keys and their meanings in turn, and ends with NULL. The last two are always shown,
 * and of the others as many as fit. */
void draw_hints(frame *screen, const char *const *hints);

int footer_height(const frame *screen);
/* Comes last, since a long remark covers what is above it. */
void draw_footer(const view *state, frame *screen);
