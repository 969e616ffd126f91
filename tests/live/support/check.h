/* Assertions and waits. A failure ends the test, and shows what each child process printed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "support/child.h"
#include "support/text.h"

#define FAIL(...) fail_at(__FILE__, __LINE__, format(__VA_ARGS__))
#define CHECK_MSG(condition, ...) ((condition) ? (void)0 : FAIL(__VA_ARGS__))
#define CHECK(condition) CHECK_MSG(condition, "false: %s", #condition)

/* Polls `condition`. What a false evaluation took from the arena is freed. */
#define WAIT_UNTIL(condition) WAIT_FOR(NULL, condition)

/* The same, but fails at once if `process`, which is to bring the condition about, ends. */
#define WAIT_FOR(process, condition)                                                               \
    for (waiter waiting = wait_begin(process, __FILE__, __LINE__, #condition); !(condition);)      \
    wait_more(&waiting)

typedef struct {
    child *process;
    bool process_ended;
    const char *file;
    int line;
    const char *condition;
    double deadline;
    size_t arena_mark;
} waiter;

waiter wait_begin(child *process, const char *file, int line, const char *condition);
void wait_more(waiter *waiting);

/* Adds the latest `text` of a screen to any later failure. */
void remember_screen(const char *text);

_Noreturn void fail_at(const char *file, int line, const char *message);
_Noreturn void skip(const char *reason);
void require_root(const char *purpose);
