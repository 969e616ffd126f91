/* Takes in the events of a trace, and makes a profile of them. Does no I/O. */
#pragma once

#include "analysis/profile/profile.h"
#include "ipc/wire/nettrace.h"

typedef struct {
    profile_kind kind;
    bool keeps_waiting; /* threads, in a CPU profile */
    bool keeps_courses; /* of threads, which take memory in step with the trace */
} digest_options;

typedef struct digest digest;

digest *digest_new(digest_options options);
/* Accepts NULL. */
void digest_free(digest *trace);

/* Stacks come with the events only from a reader that was told to keep them. */
void digest_add(digest *trace, const nettrace_event *event, uint32_t pointer_size);

/* Frees the digest. It may be long work. */
profile *digest_finish(digest *trace, uint64_t lost_events, bool saw_end_mark);
