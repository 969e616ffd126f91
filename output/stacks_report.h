/* Threads' stacks, as text and as JSON. */
#pragma once

#include "analysis/stacks/summary.h"
#include "base/buffer.h"

/* `subject` is "Shop (pid 42)", or a file's name. */
void stacks_add_text(buffer *out, const stack_summary *summary, const char *subject);
void stacks_add_json(buffer *out, const stack_summary *summary, const char *subject);
