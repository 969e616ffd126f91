#include "counters/tags.h"

#include "counters/labels.h"

/* The runtime does not escape tags, so a comma counts only if a key seems to follow it. */
void tags_split(tag_list *tags, const series *measured) {
    buffer_truncate(&tags->text, 0);
    label_add_tags(&tags->text, measured);
    tags->count = 0;
    /* An EventCounter's metadata is "k:v,k:v". */
    const char *stops = measured->source == SOURCE_EVENT_COUNTER ? ",:" : ",=";
    for (char *at = tags->text.size ? tags->text.data : NULL; at;) {
        char *equals = strchr(at, stops[1]);
        tags->keys[tags->count] = equals ? at : "";
        if (equals) {
            *equals = '\0';
            at = equals + 1;
        }
        tags->values[tags->count++] = at;
        at = tags->count < MAX_TAGS ? strchr(at, ',') : NULL;
        while (at && at[1 + strcspn(at + 1, stops)] != stops[1])
            at = strchr(at + 1, ',');
        if (at)
            *at++ = '\0';
    }
}

bool tags_have_same_keys(const tag_list *a, const tag_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->keys[i], b->keys[i]) == 0;
    return same;
}
