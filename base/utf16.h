/* The runtime's strings are little-endian UTF-16; ours are UTF-8. */
#pragma once

#include "base/buffer.h"

/* Stops at a NUL. A lone surrogate becomes U+FFFD. */
void utf16_decode(buffer *out, span units);

/* The caller frees the text. */
char *utf16_to_text(span units);

/* Adds no NUL. */
void utf16_encode(buffer *out, const char *text);

bool utf16_equals(span units, const char *ascii);
