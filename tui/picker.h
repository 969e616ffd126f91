/* A list of processes to choose one from. No terminal is involved. */
#pragma once

#include "tui/frame.h"
#include "tui/scroll.h"

/* Texts are borrowed, and empty where unknown. */
typedef struct {
    int pid;
    const char *name, *runtime, *user, *container, *command;
    double rss;
} picker_entry;

typedef struct {
    const picker_entry *entries;
    size_t count;
    bool has_looked;
    const char *hint; /* for an empty list */
    scroll place;
    int chosen_pid; /* the cursor stays on it while others come and go; 0 for none */
} picker;

typedef enum {
    PICKER_GOES_ON,
    PICKER_CHOSE,
    PICKER_QUIT,
} picker_outcome;

void picker_show(picker *state, const picker_entry *entries, size_t count);
picker_outcome picker_press(picker *state, keypress key);
void picker_draw(picker *state, frame *screen);
