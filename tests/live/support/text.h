/* Strings, all in the arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A NULL-terminated list, for arguments and environments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);

/* Either list may be NULL. */
const char **concat_words(const char *const *first, const char *const *second);
const char *join_words(const char *const *words);

bool equal(const char *left, const char *right);
bool contains(const char *text, const char *part);
size_t count_of(const char *text, const char *part);

/* POSIX extended syntax; ^ and $ match at every line. */
bool matches(const char *text, const char *pattern);

/* The first line that matches, or "". */
const char *line_matching(const char *text, const char *pattern);

/* Drops a last line that is still being written. */
const char *whole_lines(const char *text);
