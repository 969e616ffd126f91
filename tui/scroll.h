/* A place in a list that may be longer than its room. */
#pragma once

#include "tui/keys.h"

#include <stdbool.h>

/* Zero is the top. Drawing keeps it in range. */
typedef struct {
    int top;    /* the first line in sight */
    int cursor; /* in a list that has one */
    int page, count;
} scroll;

/* How many lines a key moves by; 0 for any other key. */
int scroll_step(const scroll *place, keypress key);

void scroll_fit(scroll *place, int count, int page);
/* The same, and brings the cursor into sight. */
void scroll_fit_cursor(scroll *place, int count, int page);
