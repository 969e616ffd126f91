#include "trace/weights.h"

#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "support/live.h"

enum {
    MOST_FRAMES = 4096,
    MOST_DEPTH = 256
};

typedef struct {
    const char *names[MOST_DEPTH]; /* the outermost first */
    size_t depth;
} call_stack;

static weights no_weights(void) {
    return (weights){.frames = arena_alloc(MOST_FRAMES * sizeof(weighed_frame))};
}

static size_t place_of(weights all, const char *name) {
    size_t place = 0;
    while (place < all.count && !equal(all.frames[place].name, name))
        place++;
    return place;
}

static void push(call_stack *stack, const char *name) {
    CHECK(stack->depth < MOST_DEPTH);
    stack->names[stack->depth++] = name;
}

static bool is_outermost_call(const call_stack *stack, size_t level) {
    for (size_t i = 0; i < level; i++)
        if (equal(stack->names[i], stack->names[level]))
            return false;
    return true;
}

/* An empty name stands for a frame that is no method. */
static void add_stack(weights *all, const call_stack *stack, double weight) {
    weighed_frame *innermost = NULL;
    for (size_t level = 0; level < stack->depth; level++) {
        if (!*stack->names[level])
            continue;
        size_t place = place_of(*all, stack->names[level]);
        CHECK(place < MOST_FRAMES);
        innermost = &all->frames[place];
        innermost->name = stack->names[level];
        innermost->total += is_outermost_call(stack, level) ? weight : 0;
        all->count += place == all->count;
    }
    if (innermost) {
        innermost->self += weight;
        all->sum += weight;
    }
}

static int heavier_first(const void *left, const void *right) {
    double difference = ((const weighed_frame *)right)->self - ((const weighed_frame *)left)->self;
    return (difference > 0) - (difference < 0);
}

static weights ranked(weights all) {
    qsort(all.frames, all.count, sizeof *all.frames, heavier_first);
    return all;
}

weights weigh_folded(const char *text) {
    weights all = no_weights();
    CHECK(equal(whole_lines(text), text));
    char *rest = format("%s", text);
    for (char *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n")) {
        CHECK_MSG(matches(line, "^[^;[:cntrl:]]+(;[^;[:cntrl:]]+)* [1-9][0-9]*$"),
                  "no folded stack: %s", line);
        char *weight = strrchr(line, ' ');
        *weight++ = '\0';
        call_stack stack = {0};
        while (line)
            push(&stack, strsep(&line, ";"));
        add_stack(&all, &stack, strtod(weight, NULL));
    }
    return ranked(all);
}

/* dotnet-trace writes `Module!Type+Nested.Method(parameters)`, among frames of its own. */
static const char *method_of_peer(const char *name) {
    const char *mark = strchr(name, '!');
    if (!mark)
        return "";
    if (equal(mark + 1, "?"))
        return "(unknown)";
    char *method = format("%.*s", (int)strcspn(mark + 1, "("), mark + 1);
    for (char *nested = strchr(method, '+'); nested; nested = strchr(nested, '+'))
        *nested = '.';
    return method;
}

typedef struct {
    const char **names;
    size_t count;
} frame_table;

static frame_table read_frames(const json_t *file) {
    const json_t *frames = json_object_get(json_object_get(file, "shared"), "frames");
    bool is_ours = contains(text_member(file, "exporter"), "clrwatch");
    CHECK(json_is_array(frames));
    frame_table table = {.count = json_array_size(frames)};
    table.names = (const char **)arena_alloc((table.count + 1) * sizeof *table.names);
    for (size_t i = 0; i < table.count; i++) {
        const char *name = text_member(json_array_get(frames, i), "name");
        table.names[i] = is_ours ? name : method_of_peer(name);
    }
    return table;
}

static const char *name_at(frame_table table, const json_t *index) {
    CHECK(json_is_integer(index) && (size_t)json_integer_value(index) < table.count);
    return table.names[json_integer_value(index)];
}

/* dotnet-trace quotes some of its numbers. */
static double bound_of(const json_t *profile, const char *key) {
    const char *quoted = json_string_value(json_object_get(profile, key));
    return quoted ? strtod(quoted, NULL) : number_member(profile, key);
}

static void add_evented(weights *all, frame_table table, const json_t *profile) {
    const json_t *events = json_object_get(profile, "events");
    CHECK(json_is_array(events));
    call_stack stack = {0};
    double now = bound_of(profile, "startValue");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *name = name_at(table, json_object_get(event, "frame"));
        double at = number_member(event, "at");
        CHECK_MSG(at >= now, "event %zu goes back from %f to %f", i, now, at);
        if (at > now)
            add_stack(all, &stack, at - now);
        now = at;
        if (equal(text_member(event, "type"), "O")) {
            push(&stack, name);
        } else {
            CHECK(equal(text_member(event, "type"), "C"));
            CHECK_MSG(stack.depth > 0 && stack.names[--stack.depth] == name,
                      "event %zu closes %s, which is not on top", i, name);
        }
    }
    CHECK(stack.depth == 0 && now <= bound_of(profile, "endValue"));
}

static void add_sampled(weights *all, frame_table table, const json_t *profile) {
    const json_t *stacks = json_object_get(profile, "samples");
    const json_t *amounts = json_object_get(profile, "weights");
    CHECK(json_is_array(stacks) && json_array_size(stacks) == json_array_size(amounts));
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *sample = json_array_get(stacks, i);
        call_stack stack = {0};
        for (size_t level = 0; level < json_array_size(sample); level++)
            push(&stack, name_at(table, json_array_get(sample, level)));
        add_stack(all, &stack, json_number_value(json_array_get(amounts, i)));
    }
}

weights weigh_speedscope(const char *text) {
    const json_t *file = json_parse(text);
    const json_t *profiles = json_object_get(file, "profiles");
    CHECK(
        equal(text_member(file, "$schema"), "https://www.speedscope.app/file-format-schema.json"));
    CHECK(json_is_array(profiles));
    frame_table table = read_frames(file);
    weights all = no_weights();
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        CHECK(*text_member(profile, "name"));
        CHECK(matches(text_member(profile, "unit"), "^(none|bytes|(nano|micro|milli)?seconds)$"));
        CHECK(matches(text_member(profile, "type"), "^(evented|sampled)$"));
        CHECK(bound_of(profile, "startValue") <= bound_of(profile, "endValue"));
        if (equal(text_member(profile, "type"), "evented"))
            add_evented(&all, table, profile);
        else
            add_sampled(&all, table, profile);
    }
    return ranked(all);
}

weighed_frame frame_named(weights all, const char *name) {
    size_t place = place_of(all, name);
    return place < all.count ? all.frames[place] : (weighed_frame){.name = name};
}

void check_rank(weights all, size_t place, const char *name, double least, double most) {
    CHECK_MSG(place < all.count, "only %zu frames, and no place for %s", all.count, name);
    weighed_frame found = all.frames[place];
    CHECK_MSG(equal(found.name, name) && found.self >= least * all.sum &&
                  found.self <= most * all.sum,
              "place %zu should be %s with %.2f to %.2f, and is %s with %.0f of %.0f", place, name,
              least, most, found.name, found.self, all.sum);
}
