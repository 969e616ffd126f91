/* Sets the whole view out on a frame: keys and status, the table, and the latest messages. */
#pragma once

#include "tui/frame.h"
#include "tui/view.h"

/* Also keeps the view's scroll position in range. */
void layout_view(view *state, frame *screen);
