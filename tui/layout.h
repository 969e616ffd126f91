/* Sets the whole view out on a frame: who is watched, the tabs, the chosen one, and the footer. */
#pragma once

#include "tui/frame.h"
#include "tui/view.h"

void layout_view(view *state, frame *screen);
