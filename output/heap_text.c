#include "output/heap_report.h"

#include "analysis/heap/paths.h"
#include "base/format.h"
#include "base/text.h"

#define COUNT(number) format_grouped((double)(number)).text
#define SIZE(bytes) format_size((double)(bytes)).text

static void add_totals(buffer *out, const heap_summary *summary) {
    buffer_printf(out, "%s objects, %s", COUNT(summary->objects), SIZE(summary->bytes));
    if (summary->has_deltas)
        buffer_printf(out, " (%s and %s since the older one)",
                      format_change(format_grouped, (double)summary->objects_delta).text,
                      format_change(format_size, (double)summary->bytes_delta).text);
    buffer_add_char(out, '\n');
    if (!summary->complete)
        buffer_printf(out, "INCOMPLETE: %s. Do not rely on these figures.\n", summary->shortfall);
}

static void add_types(buffer *out, const heap_summary *summary, size_t most) {
    buffer_add_char(out, '\n');
    if (summary->has_deltas)
        buffer_printf(out, "%9s %12s  ", "Growth", "In count");
    buffer_printf(out, "%9s %9s %12s  Type\n", "Retained", "Size", "Count");
    for (size_t i = 0; i < summary->type_count && i < most; i++) {
        const heap_type *type = &summary->types[i];
        if (summary->has_deltas)
            buffer_printf(out, "%9s %12s  ",
                          format_change(format_size, (double)type->bytes_delta).text,
                          format_change(format_grouped, (double)type->count_delta).text);
        buffer_printf(out, "%9s %9s %12s  ", SIZE(type->retained), SIZE(type->bytes),
                      COUNT(type->count));
        text_add_printable(out, type->name);
        buffer_add_char(out, '\n');
    }
    if (summary->type_count > most)
        buffer_printf(out, "and %s more types (--top N)\n", COUNT(summary->type_count - most));
}

static void add_dominators(buffer *out, const heap_summary *summary) {
    buffer_printf(out, "\n%9s %12s  The biggest single holders\n", "Retained", "Objects");
    for (size_t i = 0; i < summary->dominator_count; i++) {
        const heap_dominator *holder = &summary->dominators[i];
        /* After the first, a holder of under 0.5% of the heap is only noise. */
        if (i && holder->retained < summary->bytes / 200)
            break;
        heap_path path = path_of(summary, holder->step);
        buffer_printf(out, "%9s %12s  ", SIZE(holder->retained), COUNT(holder->objects));
        text_add_printable(out, path_step_name(summary, path.steps[path.count - 1]));
        buffer_add_text(out, path.count > 2 ? ", reached from " : ", in ");
        text_add_printable(out, path_step_name(summary, path.steps[0]));
        buffer_add_char(out, '\n');
    }
}

static void add_paths(buffer *out, const heap_report *content) {
    uint32_t steps[HEAP_MOST_PATHS];
    size_t most = !content->top                    ? HEAP_DEFAULT_PATHS
                  : content->top < HEAP_MOST_PATHS ? content->top
                                                   : HEAP_MOST_PATHS;
    size_t count = paths_to_type(content->summary, content->why->id, steps, most);
    buffer_add_char(out, '\n');
    text_add_printable(out, content->why->name);
    buffer_printf(out, ": %s object%s of %s, retaining %s\n", COUNT(content->why->count),
                  content->why->count == 1 ? "" : "s", SIZE(content->why->bytes),
                  SIZE(content->why->retained));
    for (size_t i = 0; i < count && i < most; i++) {
        heap_path path = path_of(content->summary, steps[i]);
        buffer_add_char(out, '\n');
        for (size_t place = 0; place <= path.count; place++) {
            path_add_line(out, content->summary, &path, place);
            buffer_add_char(out, '\n');
        }
    }
    if (count > most)
        buffer_printf(out, "\nand %s rarer paths (--top N)\n", COUNT(count - most));
}

void heap_add_text(buffer *out, const heap_report *content) {
    add_totals(out, content->summary);
    if (content->why) {
        add_paths(out, content);
    } else if (content->summary->type_count) {
        add_types(out, content->summary, content->top ? content->top : HEAP_DEFAULT_TYPES);
        add_dominators(out, content->summary);
    }
}
