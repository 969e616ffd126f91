/* A running process as an image. Each page is read once, when it is first asked for, so the pages
 * are of different moments. image_refresh reads those in use again, all at once. */
#pragma once

#include "memory/image/image.h"
#include "proc/process.h"

/* Borrows the process. NULL, with ERROR_DENIED or ERROR_EXITED, if its memory cannot be read. */
image *process_image_open(const process *target, error *err);
/* The same without its mappings, and unchecked: for variables that have been found already. */
image *process_image_open_bare(const process *target);

/* Returns how many bytes came before the first that could not be read. */
size_t process_read(const process *target, uint64_t address, void *out, size_t size);

/* Sets `err` for a read or an attach that has failed with `errno`, and returns false. */
bool process_explain_refusal(const process *target, error *err);
