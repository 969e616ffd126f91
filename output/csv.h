/* CSV text that stays text. */
#pragma once

#include "base/buffer.h"

/* Adds a comma and the field, quoted as RFC 4180 asks. Control characters are spelled out, so a
 * row is one line; what a spreadsheet would take for a formula gets a leading apostrophe. */
void csv_add_field(buffer *out, const char *text);
