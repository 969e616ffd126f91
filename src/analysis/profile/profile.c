#include "analysis/profile/profile.h"

#include "base/memory.h"

#include <stdlib.h>

const char *const profile_names[] = {"cpu", "alloc", "exceptions", "gc", NULL};

const char *profile_unit(profile_kind kind) {
    return kind == PROFILE_CPU ? "samples" : kind == PROFILE_ALLOC ? "bytes" : "exceptions";
}

void profile_free(profile *found) {
    if (!found)
        return;
    for (size_t i = 0; i < found->frame_count; i++)
        free(found->frames[i].name);
    for (size_t i = 0; i < found->thread_count; i++)
        free(found->threads[i].items);
    for (size_t i = 0; i < found->event_kind_count; i++) {
        free(found->events[i].provider);
        free(found->events[i].name);
    }
    free(found->frames);
    free(found->nodes);
    free(found->threads);
    free(found->collections);
    free(found->events);
    free(found);
}

typedef struct {
    const profile_frame *frames;
    frame_order order;
} ranking;

static double weight_of(const ranking *by, uint32_t place) {
    return by->order == METHODS_BY_SELF ? by->frames[place].self : by->frames[place].total;
}

static int heaviest_first(const void *left, const void *right, void *context) {
    const ranking *by = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = (weight_of(by, a) < weight_of(by, b)) - (weight_of(by, a) > weight_of(by, b));
    return order ? order : strcmp(by->frames[a].name, by->frames[b].name);
}

uint32_t *profile_rank(const profile *found, frame_order order, size_t *count) {
    ranking by = {found->frames, order};
    uint32_t *places = must_realloc(NULL, found->frame_count, sizeof *places);
    *count = 0;
    for (uint32_t place = 0; place < found->frame_count; place++)
        if (found->frames[place].is_label == (order == LABELS_BY_TOTAL) &&
            weight_of(&by, place) > 0)
            places[(*count)++] = place;
    qsort_r(places, *count, sizeof *places, heaviest_first, &by);
    return places;
}
