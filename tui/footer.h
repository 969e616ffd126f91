/* The last lines of a screen: what it has to say or asks, and its keys. */
#pragma once

#include "tui/frame.h"
#include "tui/view.h"

/* `hints` alternates keys and their meanings, and ends with NULL. The last two pairs are always
 * shown, and as many of the others as fit. */
void draw_hints(frame *screen, const char *const *hints);

int footer_height(const frame *screen);
/* Call it last, since a long remark covers the lines above it. */
void draw_footer(const view *state, frame *screen);
