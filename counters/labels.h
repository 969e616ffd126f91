/* What a series is called, as dotnet-counters calls it. The text is still the target's own. */
#pragma once

#include "base/buffer.h"
#include "counters/series.h"

/* "GC Heap Size (MB)", or "Allocation Rate (B / 1 sec)". With an `interval_s` of 0, an increase is
 * named as a total. */
void label_add_name(buffer *out, const series *measured, double interval_s);

/* The Meter's, the instrument's and the series' own, joined by commas. */
void label_add_tags(buffer *out, const series *measured);

/* The unit of sample_per_second. */
void label_add_unit_per_second(buffer *out, const series *measured);

/* The tags of a series, as keys and values. */
/* Any more stay in the value of the last. */
#define MAX_TAGS 16

/* Zero is empty, and it may be filled again and again. Free `text`. */
typedef struct {
    buffer text;
    const char *keys[MAX_TAGS], *values[MAX_TAGS];
    size_t count;
} tag_list;

void tags_split(tag_list *tags, const series *measured);
bool tags_have_same_keys(const tag_list *a, const tag_list *b);
