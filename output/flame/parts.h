#pragma once

#include "output/profile_report.h"

/* The heaviest frames go in first, and the rest are left out once the file would pass this. */
#define FLAME_MAX_BYTES (8U << 20)
#define FLAME_MAX_NAME_BYTES 1000

/* In pixels. The script knows them too. */
#define FLAME_TOP 112
#define FLAME_ROW 20

/* The class that colours a frame. */
const char *flame_class_of(const profile_frame *frame);

/* As much of the name as `room` characters hold, not yet escaped. Parameters go first, then the
 * namespace and the type. */
void flame_add_label(buffer *out, const char *name, size_t room);

void flame_add_style(buffer *out);
void flame_add_script(buffer *out);
