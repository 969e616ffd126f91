/* Exceptions as the runtime reports them: each throw, whether or not it is caught. */
#pragma once

#include "base/buffer.h"
#include "counters/sample.h"

#define EXCEPTION_KEYWORD_THROWN 0x8000
#define EXCEPTION_EVENT_THROWN 80

/* The target's texts, cut to fit. What is unknown is empty. */
typedef struct {
    char type[256], message[1024], method[512];
} thrown_exception;

/* What a sample of `exception_series` carries. Naming a method is costly, so the rules say in
 * `demand` when it is wanted, and the exception then comes a second time. */
typedef struct exception_report {
    thrown_exception thrown; /* with no type, it only says that exceptions are listened for */
    bool is_final;           /* its method has been looked up, or cannot be */
    enum {
        DEMAND_NONE, /* no rule on exceptions has any budget left */
        DEMAND_MORE,
        DEMAND_METHOD, /* a rule will fire on it once it is final */
    } demand;
} exception_report;

extern const series exception_series;

sample exception_sample(exception_report *report, moment time);

/* From the payload of EXCEPTION_EVENT_THROWN. */
bool exception_decode(span payload, thrown_exception *thrown);

/* Whether `name` is the type's full name, or its last parts, in any letter case. */
bool exception_type_is(const char *type, const char *name);

void exception_add_json_members(buffer *out, const thrown_exception *thrown);
