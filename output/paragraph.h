/* Text that is wrapped at 80 columns, perhaps beside a label. */
#pragma once

#include "base/buffer.h"

#define PARAGRAPH_LABEL_WIDTH 12

/* `label` may be NULL. A command or a name is not wrapped, so that it can be copied. */
void paragraph_add(buffer *out, const char *label, const char *text, bool wraps);
