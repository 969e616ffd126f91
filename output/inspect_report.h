/* What `inspect` prints. */
#pragma once

#include "analysis/inspect/inspection.h"

void inspect_add_text(buffer *out, const inspection *found);
void inspect_add_json(buffer *out, const inspection *found);
