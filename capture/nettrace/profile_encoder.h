/* Stores a profile from the kernel's sampler as a nettrace. Does no I/O. */
#pragma once

#include "analysis/profile/profile.h"

void profile_encode_nettrace(buffer *out, const profile *found);
