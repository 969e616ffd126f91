#include "analysis/native_summary.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

/* A small service has some 10 to 30 MB in use in malloc, and a few MB free. */
#define LEAST_KEPT 16000000
#define LEAST_IN_USE 64000000

bool native_is_shared_memory(const char *name) {
    static const char *const prefixes[] = {"/dev/shm/", "/dev/zero", "/memfd:", "/SYSV", "[anon"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

uint64_t native_total(const native_summary *summary) {
    uint64_t total = 0;
    for (native_owner owner = 0; owner < OWNER_COUNT; owner++)
        total += summary->bytes[owner];
    return total;
}

/* The kernel can drop the pages of files, so they are left out of the whole. */
static bool stands_out(const native_summary *summary, uint64_t bytes, uint64_t least) {
    return bytes >= least && bytes >= (native_total(summary) - summary->bytes[OWNER_FILES]) / 4;
}

bool native_is_mostly_kept(const native_summary *summary) {
    return stands_out(summary, summary->bytes[OWNER_ARENAS_KEPT], LEAST_KEPT);
}

bool native_is_mostly_in_use(const native_summary *summary) {
    const uint64_t *bytes = summary->bytes;
    return stands_out(summary,
                      bytes[OWNER_ARENAS_IN_USE] + bytes[OWNER_MALLOC_MAPPED] +
                          bytes[OWNER_LARGE_MAPPINGS],
                      LEAST_IN_USE);
}

void native_note_missing(native_summary *summary, const char *format, ...) {
    buffer_add_text(&summary->missing, summary->missing.size ? " " : "");
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&summary->missing, format, arguments);
    va_end(arguments);
}

void native_areas_cut(native_area_list *areas, size_t count) {
    while (areas->count > count)
        free(areas->items[--areas->count].name);
    if (count)
        return;
    free(areas->items);
    *areas = (native_area_list){0};
}

void native_summary_free(native_summary *summary) {
    native_areas_cut(&summary->mappings, 0);
    native_areas_cut(&summary->shared, 0);
    buffer_free(&summary->missing);
}
