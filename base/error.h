/* What went wrong, in the user's terms: one line of cause and, where there is one, a remedy. */
#pragma once

#include <stdbool.h>

/* Each value is the exit code that the error leads to. */
typedef enum {
    ERROR_NONE = 0,
    ERROR_FAILURE = 1,
    ERROR_USAGE = 2,
    ERROR_TARGET = 3,
    ERROR_CAPTURE = 4,
} error_kind;

typedef struct {
    error_kind kind;
    char cause[1024];
    char remedy[320];
} error;

void error_set(error *err, error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void error_set_remedy(error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "CONTEXT: " before the cause. */
void error_add_context(error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Both yield false, for `return fail(...)`. */
#define fail(err, kind, ...) (error_set(err, kind, __VA_ARGS__), false)
#define with_remedy(err, ...) (error_set_remedy(err, __VA_ARGS__), false)
