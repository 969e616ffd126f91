/* The parts of the view, each in a file of its name. Drawing keeps scroll positions in range. */
#pragma once

#include "tui/view.h"
#include "tui/widgets.h"

void draw_overview(view *state, frame *screen, area part);
void draw_table(view *state, frame *screen, area part);
void draw_counter_chart(view *state, frame *screen, area part);
void draw_collections(view *state, frame *screen, area part);
void draw_events(view *state, frame *screen, area part);
void draw_heap(view *state, frame *screen, area part);
void draw_heap_paths(view *state, frame *screen, area part);
void draw_profile(view *state, frame *screen, area part);
void draw_profile_stacks(view *state, frame *screen, area part);
void draw_stacks(view *state, frame *screen, area part);
void draw_text_page(text_page *page, frame *screen, area part);
void draw_help(view *state, frame *screen, area part);

/* Parts of the overview. */
#define PANEL_HEIGHT 6
void draw_panels(const view *state, frame *screen, area part);
/* One gauge for the memory limit, and one for each rule. */
int gauge_count(const model *known);
void draw_gauges(const model *known, frame *screen, area part);

/* The series' name, with its tags if asked. */
void add_series_name(buffer *out, const model *known, const series *measured, bool with_tags);
cell_style message_style(event_kind kind);
