/* What the terminal view knows and where it is scrolled to. No terminal is involved. */
#pragma once

#include "counters/stream.h"

#define VIEW_MAX_MESSAGES 200

typedef struct {
    double value; /* NaN until there is one */
    double delta;
    bool is_stale; /* others of its kind have gone on reporting, and it has not */
} view_figure;

typedef struct {
    const series *series; /* NULL for an id that we have not seen */
    int64_t fresh_until_ns;
    view_figure latest;
    view_figure shown; /* stands still while the view is paused */
} view_row;

typedef struct {
    event_kind kind;
    char *text; /* printable */
} view_message;

typedef enum {
    VIEW_PAUSE,
    VIEW_RESUME,
    VIEW_UP,
    VIEW_DOWN,
    VIEW_PAGE_UP,
    VIEW_PAGE_DOWN,
    VIEW_TOP,
    VIEW_BOTTOM,
} view_command;

typedef struct {
    double interval_s;
    bool show_deltas;
    char title[400];
    bool attached, exited, paused;
    bool changed;                        /* since it was last drawn */
    int64_t runtime_tick_ns;             /* 0 until the runtime has reported */
    int64_t newest_ns[SOURCE_METER + 1]; /* the latest sample from each source */
    int silent_s;   /* how long the runtime has been silent, once that is unusual */
    view_row *rows; /* by series id */
    size_t row_capacity;
    struct {
        uint32_t *items;
        size_t count, capacity;
    } order; /* of the rows that are shown */
    view_message messages[VIEW_MAX_MESSAGES];
    size_t message_count;
    size_t scroll, page; /* in lines; the layout keeps them in range */
} view;

void view_free(view *state);

void view_note_target(view *state, const target_label *target);
void view_note_sample(view *state, const sample *taken);
void view_note_tick(view *state, tick_kind kind, moment time);

/* Keeps the latest VIEW_MAX_MESSAGES. */
void view_note_message(view *state, event_kind kind, const char *text);

void view_apply(view *state, view_command command);

/* Brings the shown figures and their order up to date, unless paused. */
void view_refresh(view *state);
