/* The state of the tabs that show what was asked of the target: a snapshot, and a profile. */
#pragma once

#include "tui/view.h"

void findings_free(view *state);
void press_in_heap(view *state, keypress key);
void press_in_profile(view *state, keypress key);
view_wish press_to_choose_profile(view *state, keypress key);
