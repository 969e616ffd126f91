/* The tags of a series, as keys and values. */
#pragma once

#include "base/buffer.h"
#include "counters/series.h"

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
