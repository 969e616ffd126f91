/* UTF-8 text, and keeping foreign text from acting on a terminal. */
#pragma once

#include "base/buffer.h"

#define TEXT_REPLACEMENT 0xfffdU

/* Steps over one character, which must not be the NUL. A bad byte gives TEXT_REPLACEMENT. */
uint32_t text_next(const char **text);
void text_add_codepoint(buffer *out, uint32_t codepoint);
bool text_is_utf8(const char *text);

/* Control characters, and those that reorder or break a line. */
bool text_is_control(uint32_t codepoint);

/* Appends valid UTF-8, with each control character spelled out as \x1b or \u202e. */
void text_add_printable(buffer *out, const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_basename(const char *path);

/* The first `length` bytes without the blanks around them. The caller frees it. */
char *text_trimmed(const char *text, size_t length);

/* Cuts what does not fit. */
void text_copy(char *out, size_t size, const char *text);

/* Finds the candidate most like a misspelled word: offer each one, then read `nearest`. */
typedef struct {
    const char *word;
    const char *nearest;
    size_t distance;
} spelling;

void spelling_offer(spelling *search, const char *candidate);
