/* The latest values of EventCounters and Meters, grouped into families across processes, because
 * the format wants all the lines of one metric name together. */
#pragma once

#include "counters/sample.h"
#include "output/prometheus/names.h"

/* Limits for each process. */
#define FAMILIES_MAX_SERIES 10000
#define FAMILIES_MAX_TEXT (4U << 20)

typedef struct family family;
typedef struct family_line family_line;

/* Zero is empty. It holds nothing once each process's lines have been removed. */
typedef struct {
    family *by_name;
} family_set;

/* One process's lines. Zero is none. */
typedef struct {
    const char *labels; /* of the process; borrowed */
    family_line **by_id;
    size_t capacity;
    family_line *by_key;
    size_t text_bytes;
    bool has_refused; /* a series was left out because of a limit above */
} process_lines;

/* A level is served until `fresh_ns` after its time, or longer if its samples come less often. */
void families_note(family_set *families, process_lines *process, const sample *taken,
                   int64_t fresh_ns);
void families_remove(family_set *families, process_lines *process);

void families_write(const family_set *families, int64_t now_ns, buffer *out);
