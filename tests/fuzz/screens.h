#pragma once

#include "tui/view.h"

/* Presses each key and draws the view, at a size that `choices` picks. Then frees the view. */
void screens_check(view *state, const char *keys, uint8_t choices);
