/* The events in which a nettrace holds a profile from the kernel, and their reader. Does no I/O. */
#pragma once

#include "analysis/profile/profile.h"
#include "ipc/wire/nettrace.h"

#define STORED_PROVIDER "Clrwatch-Profile"

/* In the order in which they come. A later release may add fields at the end of each. */
enum {
    STORED_PROFILE = 1, /* Kind, Seconds, SampleSeconds, LostSamples, Remarks */
    STORED_FRAME,       /* Name, Module, File, Line, Address; they are numbered from 0 */
    STORED_STACK,       /* Weight; the event's own stack has an address for each frame */
};

/* Frame N stands for made-up code at STORED_CODE + N * STORED_FRAME_BYTES. */
#define STORED_CODE 0x10000U
#define STORED_FRAME_BYTES 16U

typedef struct stored_profile stored_profile;

/* Takes any event of STORED_PROVIDER. `*stored` stays NULL until one has begun a profile. */
void stored_profile_add(stored_profile **stored, const nettrace_event *event);
profile_kind stored_profile_kind(const stored_profile *stored);
/* Frees the reader. Gives NULL for NULL. */
profile *stored_profile_finish(stored_profile *stored);
