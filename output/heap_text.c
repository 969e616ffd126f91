#include "output/heap_report.h"

#include "analysis/heap/path_lines.h"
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
    buffer_add_text(out, summary->counts_all ? ", with dead objects and free space\n" : "\n");
    if (summary->stack_word_objects)
        buffer_printf(out,
                      "%s of that is held only by words on threads' stacks, which may be stale.\n",
                      SIZE(summary->stack_word_bytes));
    if (summary->complete)
        return;
    buffer_add_text(out, "INCOMPLETE: ");
    text_add_printable(out, summary->shortfall); /* it may come from a file */
    buffer_add_text(out, ". Do not rely on these figures.\n");
}

/* For a type that has gone. */
static short_text size_or_dash(uint64_t bytes) {
    return bytes ? format_size((double)bytes) : (short_text){"-"};
}

static void add_type(buffer *out, const heap_summary *summary, const heap_type *type) {
    if (summary->has_deltas)
        buffer_printf(out, "%9s %12s  ", format_change(format_size, (double)type->bytes_delta).text,
                      format_change(format_grouped, (double)type->count_delta).text);
    if (!summary->counts_all)
        buffer_printf(out, "%9s ", size_or_dash(type->retained).text);
    buffer_printf(out, "%9s %12s  ", size_or_dash(type->bytes).text, COUNT(type->count));
    text_add_printable(out, type->name);
    buffer_add_char(out, '\n');
}

static void add_types(buffer *out, const heap_summary *summary, size_t most) {
    size_t count = 0;
    for (size_t i = 0; i < summary->type_count; i++) {
        if (summary->has_deltas && !summary->types[i].bytes_delta)
            continue;
        if (!count)
            buffer_printf(out, "\n%s%s     Size        Count  Type\n",
                          summary->has_deltas ? "   Growth     In count  " : "",
                          summary->counts_all ? "" : " Retained ");
        if (count++ < most)
            add_type(out, summary, &summary->types[i]);
    }
    if (count > most)
        buffer_printf(out, "and %s more types (--top N)\n", COUNT(count - most));
    if (!count)
        buffer_add_text(out, "\nNo type has grown or shrunk.\n");
}

static void add_holders(buffer *out, const heap_summary *summary) {
    for (size_t i = 0; i < summary->holder_count; i++) {
        const heap_holder *holder = &summary->holders[i];
        /* After the first, a holder of under 0.5% of the heap is only noise. */
        if (i && holder->bytes < summary->bytes / 200)
            break;
        if (!i)
            buffer_printf(out, "\n%9s %12s  The biggest single holders\n", "Held", "Objects");
        path_lines path = path_lines_of(summary, holder->biggest, true);
        buffer_printf(out, "%9s %12s  ", SIZE(holder->bytes), COUNT(holder->objects));
        path_add_holder(out, &path);
        bool is_shared = summary->steps[holder->step].retained < holder->bytes / 2;
        buffer_add_text(out, is_shared ? " (shared)\n" : "\n");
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
    bool has_marks = false;
    bool lacks_plumbing = false;
    for (size_t i = 0; i < count && i < most; i++) {
        path_lines path = path_lines_of(content->summary, steps[i], !content->full_paths);
        buffer_add_char(out, '\n');
        for (size_t row = 0; row < path_row_count(&path); row++) {
            path_add_row(out, &path, row);
            buffer_add_char(out, '\n');
        }
        has_marks |= path.is_mixed;
        lacks_plumbing |= path.list.start > 0;
    }
    if (count > most)
        buffer_printf(out, "\nand %s rarer paths (--top N)\n", COUNT(count - most));
    if (has_marks)
        buffer_add_text(out, "\n* marks what is not the framework's.\n");
    if (lacks_plumbing)
        buffer_add_text(out, "\nSteps that only lead to the owner are left out (--full-paths).\n");
}

void heap_add_text(buffer *out, const heap_report *content) {
    add_totals(out, content->summary);
    if (content->why) {
        add_paths(out, content);
    } else if (content->summary->type_count) {
        add_types(out, content->summary, content->top ? content->top : HEAP_DEFAULT_TYPES);
        add_holders(out, content->summary);
    }
}
