/* What a few reads tell of a dump. The runtime also says OK when createdump was killed half-way. */
#pragma once

#include "base/error.h"

/* True if `fd` is an ELF core that holds every byte its headers speak of. */
bool core_file_check(int fd, error *err);

typedef enum {
    MOMENT_UNKNOWN, /* as for a runtime whose layout is not known */
    MOMENT_CALM,
    MOMENT_IN_GC, /* while objects were being moved */
} gc_moment;

gc_moment core_file_find_moment(const char *path);
