#include "analysis/profile/profile.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

const char *const profile_names[] = {"cpu",          "alloc",      "exceptions", "gc", "native-cpu",
                                     "native-alloc", "assemblies", "threads",    NULL};

const profile_words profile_label_words[PROFILE_NONE] = {
    [PROFILE_ALLOC] = {"Type", "type", "Allocated in", "bytes", "Allocations"},
    [PROFILE_EXCEPTIONS] = {"Exception", "exception", "Thrown in", "exceptions", "Exceptions"},
    [PROFILE_ASSEMBLIES] = {"Assembly", "assembly", "Loaded in", "loads", "Assemblies loaded"},
    [PROFILE_THREADS] = {"What", "what", "Started in", "starts", "Threads started"},
};

const char *profile_unit(profile_kind kind) {
    return profile_has_labels(kind)    ? profile_label_words[kind].unit
           : profile_is_of_bytes(kind) ? "bytes"
                                       : "samples";
}

frame_owner profile_owner_of(const profile_frame *frame) {
    static const char *const framework[] = {"System.", "Microsoft.", "Internal.", "Interop."};
    if (frame->module)
        return OWNER_NATIVE;
    if (frame->is_label || frame->name[0] == '(')
        return OWNER_NONE;
    for (size_t i = 0; i < ARRAY_LEN(framework); i++)
        if (text_starts_with(frame->name, framework[i]))
            return OWNER_FRAMEWORK;
    return text_starts_with(frame->name, "dynamicClass.") || strstr(frame->name, "IL_STUB_")
               ? OWNER_STUB
               : OWNER_APP;
}

void profile_add_frame_name(buffer *out, const profile_frame *frame) {
    text_add_printable(out, frame->name);
    if (frame->module && !strstr(frame->name, frame->module)) {
        buffer_add_text(out, " [");
        text_add_printable(out, frame->module);
        buffer_add_char(out, ']');
    }
}

void profile_free(profile *found) {
    if (!found)
        return;
    for (size_t i = 0; i < found->frame_count; i++) {
        free(found->frames[i].name);
        free(found->frames[i].module);
        free(found->frames[i].file);
    }
    for (size_t i = 0; i < found->thread_count; i++)
        free(found->threads[i].items);
    for (size_t i = 0; i < found->event_kind_count; i++) {
        free(found->events[i].provider);
        free(found->events[i].name);
    }
    free(found->remarks);
    free(found->only_type);
    free(found->frames);
    free(found->nodes);
    free(found->threads);
    free(found->collections);
    free(found->events);
    free(found);
}

double profile_weight_of(const profile_frame *frame, frame_order order) {
    return order == METHODS_BY_SELF    ? frame->self
           : order == METHODS_BY_BLAME ? frame->blame
                                       : frame->total;
}

typedef struct {
    const profile_frame *frames;
    frame_order order;
} ranking;

static double weight_of(const ranking *by, uint32_t place) {
    return profile_weight_of(&by->frames[place], by->order);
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

static bool goes_through(const profile *found, uint32_t node, uint32_t frame) {
    while (node && found->nodes[node].frame != frame)
        node = found->nodes[node].parent;
    return node != 0;
}

size_t profile_heaviest_stacks(const profile *found, uint32_t frame, uint32_t *nodes, size_t most) {
    size_t count = 0;
    for (uint32_t node = 1; node < found->node_count; node++) {
        double weight = found->nodes[node].self;
        if (weight <= (count == most ? found->nodes[nodes[most - 1]].self : 0) ||
            (frame != NO_FRAME && !goes_through(found, node, frame)))
            continue;
        size_t place = count < most ? count++ : most - 1;
        for (; place > 0 && found->nodes[nodes[place - 1]].self < weight; place--)
            nodes[place] = nodes[place - 1];
        nodes[place] = node;
    }
    return count;
}

short_text profile_weight_text(const profile *found, double weight) {
    if (profile_is_of_time(found->kind))
        return format_duration(weight * found->sample_s);
    return profile_is_of_bytes(found->kind) ? format_size(weight) : format_grouped(weight);
}

static void add_type_headline(buffer *out, const profile *found, double seconds) {
    double total = found->nodes[0].total;
    short_text length = format_duration(found->seconds);
    if (total > 0)
        buffer_printf(out, "about %s of ", format_size(total).text);
    else
        buffer_add_text(out, "no allocation of ");
    text_add_printable(out, found->only_type);
    if (total > 0)
        buffer_printf(out, " allocated in %s (%s/s)", length.text,
                      format_size(total / seconds).text);
    else
        buffer_printf(out, " was sampled in %s", length.text);
}

void profile_add_headline(buffer *out, const profile *found) {
    double total = found->nodes[0].total;
    double seconds = fmax(found->seconds, 0.001);
    short_text length = format_duration(found->seconds);
    if (found->only_type)
        add_type_headline(out, found, seconds);
    else if (profile_is_of_time(found->kind) && !(total + found->waiting > 0))
        buffer_printf(out, "no CPU samples in %s", length.text);
    else if (found->kind == PROFILE_CPU && !(total > 0))
        buffer_printf(out, "no thread ran managed code in %s", length.text);
    else if (found->kind == PROFILE_CPU)
        buffer_printf(out, "%s sample%s in %s, of %.1f %sthreads on average",
                      format_grouped(total).text, total == 1 ? "" : "s", length.text,
                      total * found->sample_s / seconds, found->waiting > 0 ? "running " : "");
    else if (found->kind == PROFILE_ALLOC && !(total > 0))
        buffer_printf(out, "no allocation was sampled in %s", length.text);
    else if (found->kind == PROFILE_ALLOC)
        buffer_printf(out, "about %s allocated in %s (%s/s)", format_size(total).text, length.text,
                      format_size(total / seconds).text);
    else if (found->kind == PROFILE_NATIVE_CPU)
        buffer_printf(out, "%s of CPU time in %s (%.2f cores), from %s sample%s",
                      profile_weight_text(found, total).text, length.text,
                      total * found->sample_s / seconds, format_grouped(total).text,
                      total == 1 ? "" : "s");
    else if (found->kind == PROFILE_NATIVE_ALLOC && !(total > 0))
        buffer_printf(out, "no native memory was gained and kept in %s", length.text);
    else if (found->kind == PROFILE_NATIVE_ALLOC)
        buffer_printf(out, "about %s of native memory gained in %s and still held (%s/s)",
                      format_size(total).text, length.text, format_size(total / seconds).text);
    else if (found->kind == PROFILE_ASSEMBLIES)
        buffer_printf(out, "%s assembl%s loaded in %s", format_grouped(total).text,
                      total == 1 ? "y" : "ies", length.text);
    else if (found->kind == PROFILE_THREADS)
        buffer_printf(out, "%s thread%s started in %s", format_grouped(total).text,
                      total == 1 ? "" : "s", length.text);
    else if (found->kind == PROFILE_EXCEPTIONS)
        buffer_printf(out, "%s exception%s in %s", format_grouped(total).text,
                      total == 1 ? "" : "s", length.text);
    else if (found->kind == PROFILE_GC)
        buffer_printf(out, "%s GC%s in %s", format_grouped((double)found->collection_count).text,
                      found->collection_count == 1 ? "" : "s", length.text);
    else
        buffer_printf(out, "%zu kind%s of event in %s", found->event_kind_count,
                      found->event_kind_count == 1 ? "" : "s", length.text);
}
