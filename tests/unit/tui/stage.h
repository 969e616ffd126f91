/* A view with a made-up stream, and its last picture. */
#pragma once

#include "support/expect.h"
#include "tui/layout.h"

extern view state;
extern frame screen;
extern stream in;
extern moment now;

void stage_begin(void);
void stage_end(void);

void note(const char *name, const char *tags, double value);
/* A second passes, and the kernel reports. So does the runtime, unless `heap` is NaN. */
void tick(double heap, double rss);
void tell(event_kind kind, const char *said);
void add_rule(const char *condition);
/* One key for each byte. Returns the last wish. */
view_wish type(const char *keys);

void draw(int width, int height);
/* Valid until the next call. */
const char *line(int row);
const char *picture(void);
#define expect_shown(part) expect_part(picture(), part)
#define expect_hidden(part)                                                                        \
    cr_expect_null(strstr(picture(), part), "'%s' is in\n%s", part, picture())
