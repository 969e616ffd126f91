/* A running process as an image of its resident pages alone, so that reading it brings none in.
 * Every read is of that moment, and a span from image_at lasts only until the next read. */
#pragma once

#include "memory/image/image.h"
#include "proc/process.h"

typedef struct resident_pages resident_pages;

/* Borrows the process. `*pages` lives as long as the image. NULL if its memory cannot be read. */
image *resident_image_open(const process *target, resident_pages **pages, error *err);

/* How many bytes of a range are the process's own, resident or swapped out. `pages` is the above.
 */
uint64_t resident_held_bytes(void *pages, uint64_t start, uint64_t end);
/* Whether all pages that were asked about could be looked up. The others count as absent. */
bool resident_is_whole(const resident_pages *pages);
