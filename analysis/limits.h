/* Which limit on memory a process is nearest to, going by its history. */
#pragma once

#include "base/format.h"
#include "counters/history.h"

/* From this share of a limit on, the view marks it, and the verdict blames an abort on it. */
#define NEAR_LIMIT_SHARE 0.85

typedef enum {
    LIMIT_OF_MEMORY, /* the `limit` vital: the least cgroup limit, else physical memory */
    LIMIT_OF_GC,
    /* memory.high, or a parent cgroup that others use too. Only its share is known. */
    LIMIT_OF_OTHER_CGROUP,
} limit_kind;

typedef struct {
    limit_kind kind;
    double share;       /* 1 is full; NaN if it is not known */
    double used, bytes; /* NaN where only the share is known */
} tightest_limit;

tightest_limit limit_tightest(const history *past);
/* "memory limit", "GC's limit" or "cgroup limit". */
const char *limit_name(limit_kind kind);

/* The heap's size at which the GC gives up; NaN if there is none. */
double limit_of_gc(const history *past);
