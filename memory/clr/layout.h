/* Where a release of the runtime keeps what we read. */
#pragma once

typedef struct {
    int major;
} clr_layout;
