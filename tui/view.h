/* The view's state: its tab, its scroll positions, what is being typed. No terminal is involved. */
#pragma once

#include "analysis/heap/summary.h"
#include "analysis/profile/profile.h"
#include "base/buffer.h"
#include "tui/frame.h"
#include "tui/model.h"
#include "tui/scroll.h"

typedef enum {
    TAB_OVERVIEW,
    TAB_COUNTERS,
    TAB_COLLECTIONS,
    TAB_EVENTS,
    TAB_HEAP,
    TAB_PROFILE,
    TAB_STACKS,
    TAB_COUNT,
} view_tab;

typedef enum {
    MODE_NORMAL,
    MODE_HELP,
    MODE_CHART, /* of the counter under the cursor */
    MODE_FILTER,
    MODE_RULE,
    MODE_CONFIRM_DUMP,
    MODE_CONFIRM_SNAPSHOT,
    MODE_CONFIRM_STACKS,
    MODE_CONFIRM_INVESTIGATION,
    MODE_FINDINGS, /* of an investigation, or its steps so far */
    MODE_CHOOSE_PROFILE,
    MODE_PROFILE_STACKS, /* through the method under the cursor */
    MODE_PATHS,          /* to the type or the holder under the cursor */
} view_mode;

/* A line of the counters' table. A heading names its first series. */
typedef struct {
    enum {
        LINE_PROVIDER,
        LINE_COUNTER, /* over its table of tags */
        LINE_KEYS,
        LINE_DASHES,
        LINE_SERIES,
    } kind;
    uint32_t id;
} table_line;

typedef struct {
    scroll place;
    struct {
        table_line *items;
        size_t count, capacity;
    } lines; /* as last drawn */
    struct {
        char **items;
        size_t count, capacity;
    } folded; /* each is "provider" or "provider\ncounter" */
    buffer filter;
    bool exact, shows_deltas;
} table_state;

typedef struct {
    heap_summary *summary; /* NULL until there is one */
    int pid;
    int64_t taken_ms, older_ms;
    scroll types, holders, paths;
    bool is_in_holders; /* the cursor */
} heap_state;

typedef struct {
    profile *found; /* NULL until there is one */
    int64_t taken_ms;
    frame_order order;
    uint32_t *ranked; /* indexes into the profile's frames */
    size_t count;
    scroll list, stacks;
    profile_kind wanted; /* for WISH_PROFILE */
} profile_state;

typedef struct {
    size_t start; /* in `wrapped` */
    cell_style style;
} page_row;

typedef struct {
    char *report;  /* NULL until there is one */
    size_t alerts; /* how many paragraphs after the first are alarming */
    scroll place;
    int width;      /* for which the rest was made */
    buffer wrapped; /* the rows' texts, each with a NUL */
    struct {
        page_row *items;
        size_t count, capacity;
    } rows;
} text_page;

/* Where snapshots and stacks come from, which decides what they cost. */
typedef enum {
    VIEW_FROM_EITHER, /* memory if it can be read, else the runtime */
    VIEW_FROM_RUNTIME,
    VIEW_FROM_MEMORY,
} view_source;

/* The progress of a running capture. */
typedef struct {
    bool is_running;
    double seconds, share; /* the latter is NaN while unknown */
    const char *activity;  /* "Dumping" */
    char detail[80];
} view_progress;

typedef struct {
    model *live;
    model *frozen; /* what is shown while a live view is paused */
    view_tab tab;
    view_mode mode;
    bool paused;
    double window_s; /* of charts; 0 fits all */
    table_state table;
    heap_state heap;
    profile_state profile;
    text_page stacks, findings;
    bool is_investigating;
    scroll collections, events, help;
    uint64_t collections_seen, news_seen;
    buffer typed;
    buffer remark; /* the answer to the last key */

    /* The command keeps the rest up to date. */
    const char *dump_type, *dump_folder;
    view_source source;
    view_progress dump;
    bool lacks_runtime, follows;
    bool has_ended;  /* nothing more will come */
    bool is_leaving; /* once a dump or a command has ended */
    struct {
        bool is_on;
        double speed, position_s, length_s;
    } replay;
} view;

/* What a key asks of the command. */
typedef enum {
    WISH_NONE,
    WISH_QUIT,
    WISH_DUMP,
    WISH_SNAPSHOT,
    WISH_PROFILE,
    WISH_STACKS,
    WISH_INVESTIGATION,
    WISH_RULE, /* the one in `typed`; answer with view_answer_rule */
    WISH_BACK,
    WISH_FORWARD,
    WISH_START,
    WISH_END,
    WISH_SLOWER,
    WISH_FASTER,
} view_wish;

void view_free(view *state);
view_wish view_press(view *state, keypress key);
/* With a `refusal`, the rule stays there to be corrected. */
void view_answer_rule(view *state, const char *refusal);
void view_set_paused(view *state, bool paused);
/* Takes over `summary`, and diffs it against the last snapshot of the same process. */
void view_show_snapshot(view *state, heap_summary *summary);
/* Takes over `found`. */
void view_show_profile(view *state, profile *found);
/* Takes over `report`, which is printable and as stacks_add_text writes it. */
void view_show_stacks(view *state, char *report, size_t deadlocks);
/* Takes over `report`, which is printable. With `is_final` it is brought into sight. */
void view_show_findings(view *state, char *report, bool is_final);
void view_remark(view *state, const char *text);

static inline model *view_shown(const view *state) {
    return state->frozen ? state->frozen : state->live;
}
double view_window_seconds(const view *state);
