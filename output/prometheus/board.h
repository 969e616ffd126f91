/* The latest figures of every process, as /metrics shows them. Does no I/O. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

/* A figure that has not come for three intervals and this long is left out. */
#define BOARD_GRACE_S 2

typedef struct board board;
typedef struct board_card board_card;

/* The counts of captures start at 0 for the kinds that are `expected`; others appear when they
 * first happen. */
board *board_new(double interval_s, const bool expected[CAPTURE_KIND_COUNT]);

/* Once every card has been freed. */
void board_free(board *all);

void board_write(const board *all, int64_t now_ns, buffer *out);

/* A place for one process at a time. It shows nothing until board_card_show, nor after the
 * process's exit. */
board_card *board_card_new(board *all);
void board_card_free(board_card *card);

/* `container` is empty outside one. */
void board_card_show(board_card *card, const target_label *target, const char *container);

observer board_card_observer(board_card *card);

/* Whether some of the process's series are left out, for the limits in families.h. */
bool board_card_is_full(const board_card *card);
