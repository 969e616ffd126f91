/* Whether a dump is whole. The runtime also says OK when createdump was killed half-way. */
#pragma once

#include "base/error.h"

/* True if `fd` is an ELF core that holds every byte its headers speak of. */
bool core_file_check(int fd, error *err);
