#include "output/native_report.h"

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

#define SIZE(bytes) format_size((double)(bytes)).text
#define LISTED_IN_TEXT 5

static const struct {
    const char *key, *title;
} owners[OWNER_COUNT] = {
    [OWNER_ARENAS_IN_USE] = {"malloc_in_use", "malloc's arenas: in use"},
    [OWNER_ARENAS_KEPT] = {"malloc_kept", "malloc's arenas: free but kept"},
    [OWNER_MALLOC_MAPPED] = {"malloc_mapped", "Blocks that malloc mapped"},
    [OWNER_LARGE_MAPPINGS] = {"mappings", "Other large mappings"},
    [OWNER_SHARED] = {"shared", "Shared memory"},
    [OWNER_CODE] = {"code", "JIT and loader heaps"},
    [OWNER_STACKS] = {"stacks", "Thread stacks"},
    [OWNER_FILES] = {"files", "Mapped files"},
    [OWNER_REST] = {"rest", "The rest"},
};

static bool is_known(const native_summary *summary, native_owner owner) {
    if (owner == OWNER_CODE)
        return !summary->is_of_dump || summary->bytes[owner];
    return owner > OWNER_MALLOC_MAPPED || summary->arena_count;
}

/* Returns how many there are. */
static size_t list_advice(const native_summary *summary, const char *advice[2]) {
    size_t count = 0;
    if (native_is_mostly_kept(summary))
        advice[count++] =
            summary->arena_count > 2
                ? "Much is free, but kept by malloc. Start the process with MALLOC_ARENA_MAX=2, so "
                  "that threads reuse each other's free space, and MALLOC_TRIM_THRESHOLD_=131072, "
                  "so that more of it is given back."
                : "Much is free, but kept by malloc. With MALLOC_TRIM_THRESHOLD_=131072 it gives "
                  "back more, though not what lies below a block in use.";
    if (native_is_mostly_in_use(summary))
        advice[count++] = "If this memory grows, 'clrwatch trace --profile native-alloc' names "
                          "the code that takes it.";
    return count;
}

static void add_listed(buffer *out, const native_area_list *list, size_t top) {
    for (size_t i = 0; i < list->count && i < top; i++) {
        const native_area *area = &list->items[i];
        buffer_printf(out, "%17s%9s  ", "", SIZE(area->bytes));
        if (area->owner != OWNER_SHARED)
            buffer_printf(out, "of %s at 0x%" PRIx64 "%s", SIZE(area->end - area->start),
                          area->start, area->name[0] ? " " : "");
        text_add_printable(out, area->name);
        buffer_add_char(out, '\n');
    }
    if (list->count > top)
        buffer_printf(out, "%19sand more (--top N)\n", "");
}

static void add_count(buffer *out, size_t count, const char *thing) {
    buffer_printf(out, " (%s %s%s)", format_grouped((double)count).text, thing,
                  count == 1 ? "" : "s");
}

void native_add_text(buffer *out, const native_summary *summary, size_t top) {
    uint64_t total = native_total(summary);
    if (summary->gc_heap)
        buffer_printf(out, "%s outside the GC heap, which has %s\n", SIZE(total),
                      SIZE(summary->gc_heap));
    else
        buffer_printf(out, "%s, with the GC heap\n", SIZE(total));
    buffer_printf(out, "\n%9s %6s  Owner\n", summary->is_of_dump ? "In dump" : "Held", "Share");
    for (native_owner owner = 0; owner < OWNER_COUNT; owner++) {
        if (!is_known(summary, owner))
            continue;
        buffer_printf(out, "%9s %5.1f%%  %s", SIZE(summary->bytes[owner]),
                      100 * (double)summary->bytes[owner] / fmax((double)total, 1),
                      owners[owner].title);
        if (owner == OWNER_ARENAS_IN_USE)
            add_count(out, summary->arena_count, "arena");
        if (owner == OWNER_MALLOC_MAPPED)
            add_count(out, summary->mapped_count, "block");
        buffer_add_char(out, '\n');
        if (owner == OWNER_LARGE_MAPPINGS || owner == OWNER_SHARED)
            add_listed(out, owner == OWNER_SHARED ? &summary->shared : &summary->mappings,
                       top ? top : LISTED_IN_TEXT);
    }
    if (summary->is_of_dump)
        buffer_add_text(out, "\nA dump does not say what was resident. malloc's figures count all "
                             "its pages, and the others those that are not all zeros.\n");
    if (summary->is_approximate)
        buffer_add_text(out, "\nmalloc was at work meanwhile, so the split of its arenas is "
                             "approximate.\n");
    if (summary->missing.size) {
        buffer_add_text(out, "\nINCOMPLETE: ");
        text_add_printable(out, summary->missing.data);
        buffer_add_char(out, '\n');
    }
    const char *advice[2];
    for (size_t i = 0, count = list_advice(summary, advice); i < count; i++)
        buffer_printf(out, "\n%s\n", advice[i]);
}

static void add_list_json(buffer *out, const char *key, const native_area_list *list, size_t top) {
    json_add_key(out, key);
    buffer_add_char(out, '[');
    for (size_t i = 0; i < list->count && (!top || i < top); i++) {
        const native_area *area = &list->items[i];
        buffer_add_text(out, i ? ",{" : "{");
        json_text_member(out, "name", area->name[0] ? area->name : NULL);
        json_number_member(out, "bytes", (double)area->bytes);
        if (area->owner != OWNER_SHARED) {
            json_number_member(out, "size", (double)(area->end - area->start));
            buffer_printf(out, ",\"address\":\"0x%" PRIx64 "\"", area->start);
        }
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_malloc_json(buffer *out, const native_summary *summary) {
    json_add_key(out, "malloc");
    if (!summary->arena_count) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_printf(out, "{\"approximate\":%s", summary->is_approximate ? "true" : "false");
    json_number_member(out, "arenas", (double)summary->arena_count);
    json_number_member(out, "size", (double)summary->arena_size);
    json_number_member(out, "free", (double)summary->arena_free);
    json_number_member(out, "mapped_blocks", (double)summary->mapped_count);
    json_number_member(out, "mapped_size", (double)summary->mapped_size);
    buffer_add_char(out, '}');
}

void native_add_json(buffer *out, const native_summary *summary, size_t top) {
    buffer_printf(out, "{\"complete\":%s", summary->missing.size ? "false" : "true");
    json_text_member(out, "shortfall", summary->missing.size ? summary->missing.data : NULL);
    json_text_member(out, "basis", summary->is_of_dump ? "dump" : "resident");
    json_text_member(out, "allocator", summary->allocator);
    json_number_member(out, "bytes", (double)native_total(summary));
    json_number_member(out, "gc_heap", summary->gc_heap ? (double)summary->gc_heap : NAN);
    buffer_add_text(out, ",\"owners\":{");
    for (native_owner owner = 0; owner < OWNER_COUNT; owner++)
        json_number_member(out, owners[owner].key,
                           is_known(summary, owner) ? (double)summary->bytes[owner] : NAN);
    buffer_add_char(out, '}');
    add_malloc_json(out, summary);
    add_list_json(out, "mappings", &summary->mappings, top);
    add_list_json(out, "shared", &summary->shared, top);
    buffer_add_text(out, ",\"advice\":[");
    const char *advice[2];
    for (size_t i = 0, count = list_advice(summary, advice); i < count; i++) {
        buffer_add_text(out, i ? "," : "");
        json_add_text(out, advice[i]);
    }
    buffer_add_text(out, "]}\n");
}
