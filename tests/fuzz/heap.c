/* A heap snapshot: the walk, its graph, each writer and the view's tab. Its last byte chooses the
 * writer, the one before that a type, and the one before that the size of the screen.
 * A .gcdump goes through the same checks, and is written and read again. */
#include "analysis/heap/paths.h"
#include "capture/gcdump/reader.h"
#include "capture/gcdump/writer.h"
#include "capture/nettrace/heap_walk.h"
#include "checks.h"
#include "output/heap_report.h"
#include "screens.h"
#include "targets.h"

typedef struct {
    heap_walk *full, *counting;
} walks;

static void on_event(void *context, const nettrace_header *header, const nettrace_event *event) {
    walks *both = context;
    heap_walk_add(both->full, event, header->pointer_size);
    heap_walk_add(both->counting, event, header->pointer_size);
}

static void check_types(const heap_summary *summary) {
    uint64_t objects = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < summary->type_count; i++) {
        const heap_type *type = &summary->types[i];
        require(heap_type_of(summary, type->id) == type);
        require(!summary->has_graph ||
                (type->retained >= type->bytes && type->retained <= summary->bytes));
        objects += type->count;
        bytes += type->bytes;
    }
    require(objects == summary->objects && bytes == summary->bytes);
    require(summary->complete == !summary->shortfall[0]);
    require(summary->complete == (summary->gap == HEAP_WHOLE));
}

/* Each object is at the end of exactly one path, which starts at a root. */
static void check_paths(const heap_summary *summary) {
    uint64_t objects = 0;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < summary->step_count; i++) {
        const heap_step *step = &summary->steps[i];
        require(step->parent <= i);
        require(step->label < (step->parent == i ? summary->root_count : summary->type_count));
        objects += step->count;
        bytes += step->bytes;
        heap_path path = path_of(summary, i);
        require(path.steps[0] == &summary->steps[path.steps[0]->parent]);
        require(path.steps[path.count - 1] == step);
    }
    require(objects == summary->objects && bytes == summary->bytes);
    for (size_t i = 0, held = 0; i < summary->holder_count; i++) {
        held += summary->holders[i].bytes;
        require(held <= bytes && summary->holders[i].biggest >= summary->root_count);
    }
    for (size_t i = 0; i < summary->dominator_count; i++) {
        const heap_dominator *holder = &summary->dominators[i];
        require(holder->step < summary->step_count);
        require(holder->objects > 0 && holder->objects <= objects && holder->retained <= bytes);
        require(holder->retained <=
                heap_type_of(summary, summary->steps[holder->step].label)->retained);
    }
}

static void check_writer(const heap_summary *summary, uint8_t format, uint8_t type) {
    static const struct {
        void (*write)(buffer *, const heap_report *);
        void (*check)(const buffer *);
    } formats[] = {{heap_add_text, require_printable},
                   {heap_add_json, require_json},
                   {heap_add_csv, require_csv}};
    heap_report content = {.summary = summary, .full_paths = format & 0x20};
    if (type && summary->type_count)
        content.why = &summary->types[type % summary->type_count];
    buffer text = {0};
    formats[format % 3].write(&text, &content);
    formats[format % 3].check(&text);
    buffer_free(&text);
}

static heap_summary *finish(heap_walk *walk, fuzz_ending ending) {
    heap_summary *summary = heap_walk_finish(
        walk, (heap_ending){ending.lost_events, ending.status == NETTRACE_END}, NULL);
    check_types(summary);
    return summary;
}

void fuzz_heap(span input) {
    uint8_t choices = fuzz_choice(input, 0);
    walks both = {heap_walk_new(true), heap_walk_new(false)};
    fuzz_ending ending = fuzz_read_trace(input, 0, (fuzz_listener){&both, on_event, NULL});
    heap_summary *summary = finish(both.full, ending);
    heap_summary *counted = finish(both.counting, ending);
    require(summary->has_graph == (summary->objects > 0));
    require(!summary->complete ||
            (counted->objects == summary->objects && counted->bytes == summary->bytes));
    if (summary->has_graph)
        check_paths(summary);
    if (choices & 0x80) {
        heap_summary_diff(summary, counted);
        for (size_t i = 0; i < summary->type_count && summary->complete; i++)
            require(!summary->types[i].count_delta && !summary->types[i].bytes_delta);
    }
    check_writer(summary, choices, fuzz_choice(input, 1));
    heap_summary_free(counted);
    if (!(choices & 0x40)) {
        heap_summary_free(summary);
        return;
    }
    view state = {.live = model_new(1)};
    view_show_snapshot(&state, summary);
    screens_check(&state, "5\n\033h\n", fuzz_choice(input, 2));
}

static void add_piece(void *file, buffer *piece) {
    buffer_add(file, piece->data, piece->size);
}

static void store(void *file, const heap_contents *heap) {
    error failure;
    require(gcdump_write(heap, (gcdump_sink){file, add_piece}, &failure));
}

static heap_summary *read_gcdump(span file, gcdump_wishes wishes) {
    error failure;
    heap_builder *builder = gcdump_read(file, wishes, &failure);
    if (!builder) {
        require_error(&failure, ERROR_BAD_INPUT);
        return NULL;
    }
    heap_summary *summary = heap_builder_finish(builder, NULL);
    check_types(summary);
    if (summary->has_graph)
        check_paths(summary);
    return summary;
}

void fuzz_gcdump(span input) {
    buffer copy = {0};
    heap_summary *summary = read_gcdump(input, (gcdump_wishes){true, .store = {&copy, store}});
    heap_summary *counted = read_gcdump(input, (gcdump_wishes){0});
    require(!summary == !counted);
    if (!summary)
        return;
    heap_summary *again = read_gcdump(buffer_span(&copy), (gcdump_wishes){.keeps_graph = true});
    require(again && again->gap == summary->gap && counted->gap == summary->gap);
    require(again->objects == summary->objects && again->bytes == summary->bytes);
    require(counted->objects == summary->objects && counted->bytes == summary->bytes);
    /* Every byte at its end means something, so the heap itself makes the choices. */
    check_writer(summary, (uint8_t)summary->bytes, (uint8_t)summary->step_count);
    heap_summary_free(summary);
    heap_summary_free(counted);
    heap_summary_free(again);
    buffer_free(&copy);
}
