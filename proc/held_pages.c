#include "proc/held_pages.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"
#include "proc/maps.h"
#include "proc/pagemap.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ENTRIES_AT_ONCE = 4096
};

static bool is_shared_memory(const maps_entry *mapping) {
    static const char *const prefixes[] = {"/dev/shm/", "/dev/zero", "/memfd:", "/SYSV", "[anon"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes) && mapping->is_shared; i++)
        if (text_starts_with(mapping->name, prefixes[i]))
            return true;
    return false;
}

typedef struct {
    int pagemap;
    bool has_forked;
    page_scan_hook hook;
    page_set *held;
} page_scan;

/* Memory that was only read is the kernel's one page of zeros, which is not exclusive. But no page
 * is that while a forked child shares it. */
static bool is_held(uint64_t entry, bool is_shared, bool has_forked) {
    return (entry & PAGE_IS_SWAPPED) ||
           ((entry & PAGE_IS_PRESENT) &&
            (is_shared ||
             (!(entry & PAGE_IS_FILES) && (has_forked || (entry & PAGE_IS_EXCLUSIVE)))));
}

/* The last page of the first stack has the environment, which neither side of a fork writes. */
static bool shares_pages_with_child(const page_scan *scan, const maps_list *maps) {
    uint64_t entry = 0;
    for (size_t i = 0; i < maps->count; i++)
        if (strcmp(maps->items[i].name, "[stack]") == 0 &&
            pread(scan->pagemap, &entry, sizeof entry,
                  (off_t)((maps->items[i].end / scan->held->page_bytes - 1) * 8)) < 0)
            return false;
    return (entry & PAGE_IS_PRESENT) && !(entry & PAGE_IS_EXCLUSIVE);
}

static void add_page(page_set *set, uint64_t page) {
    if (!set->count || set->items[set->count - 1].number != page / PAGE_GROUP_SIZE)
        ((page_group *)ARRAY_PUSH(set))->number = page / PAGE_GROUP_SIZE;
    set->items[set->count - 1].bits[page % PAGE_GROUP_SIZE / 64] |= UINT64_C(1) << page % 64;
}

static bool read_range(const page_scan *scan, address_range range, bool is_shared) {
    uint64_t entries[ENTRIES_AT_ONCE];
    uint64_t end = range.end / scan->held->page_bytes;
    for (uint64_t page = range.start / scan->held->page_bytes; page < end;) {
        size_t count = end - page < ENTRIES_AT_ONCE ? end - page : ENTRIES_AT_ONCE;
        if (!scan->hook.goes_on(scan->hook.context) ||
            pread(scan->pagemap, entries, count * 8, (off_t)(page * 8)) != (ssize_t)(count * 8))
            return false;
        for (size_t i = 0; i < count; i++, page++)
            if (is_held(entries[i], is_shared, scan->has_forked))
                add_page(scan->held, page);
    }
    return true;
}

static bool read_mappings(const page_scan *scan, const maps_list *maps, address_range left_out) {
    bool ok = true;
    for (const maps_entry *each = maps->items; ok && each < maps->items + maps->count; each++) {
        bool is_shared = is_shared_memory(each);
        if (!each->is_readable || !(is_shared || (each->is_writable && !each->is_shared)))
            continue;
        /* The kernel may have joined a mapping to its neighbour across either end. */
        address_range below = {each->start,
                               each->end < left_out.start ? each->end : left_out.start};
        address_range above = {each->start > left_out.end ? each->start : left_out.end, each->end};
        ok = read_range(scan, below, is_shared) && read_range(scan, above, is_shared);
    }
    return ok;
}

bool held_pages_read(const process *target, address_range left_out, page_scan_hook hook,
                     page_set *held) {
    maps_list maps;
    *held = (page_set){.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE)};
    page_scan scan = {openat(target->folder, "pagemap", O_RDONLY | O_CLOEXEC), false, hook, held};
    bool ok = maps_read(target, &maps) && scan.pagemap >= 0;
    scan.has_forked = ok && shares_pages_with_child(&scan, &maps);
    ok = ok && read_mappings(&scan, &maps, left_out);
    if (ok && !scan.has_forked && shares_pages_with_child(&scan, &maps)) {
        free(held->items);
        *held = (page_set){.page_bytes = held->page_bytes};
        scan.has_forked = true;
        ok = read_mappings(&scan, &maps, left_out);
    }
    file_close(&scan.pagemap);
    maps_free(&maps);
    return ok;
}

static page_group *find_group(const page_set *set, uint64_t number) {
    size_t below = SORTED_COUNT_UP_TO(set, number);
    return below && set->items[below - 1].number == number ? &set->items[below - 1] : NULL;
}

bool page_set_has(const page_set *set, uint64_t page) {
    const page_group *group = find_group(set, page / PAGE_GROUP_SIZE);
    return group && (group->bits[page % PAGE_GROUP_SIZE / 64] >> page % 64 & 1);
}

void page_set_remove(page_set *set, uint64_t page) {
    page_group *group = find_group(set, page / PAGE_GROUP_SIZE);
    if (group)
        group->bits[page % PAGE_GROUP_SIZE / 64] &= ~(UINT64_C(1) << page % 64);
}

static void keep_where(page_set *set, const page_set *other, bool is_in_other) {
    for (page_group *group = set->items; group && group < set->items + set->count; group++) {
        const page_group *twin = find_group(other, group->number);
        for (size_t i = 0; i < ARRAY_LEN(group->bits); i++)
            group->bits[i] &= (twin ? twin->bits[i] : 0) ^ (is_in_other ? 0 : UINT64_MAX);
    }
}

void page_set_intersect(page_set *set, const page_set *other) {
    keep_where(set, other, true);
}

void page_set_subtract(page_set *set, const page_set *other) {
    keep_where(set, other, false);
}

uint64_t page_group_count(const page_group *group) {
    uint64_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(group->bits); i++)
        count += (uint64_t)__builtin_popcountll(group->bits[i]);
    return count;
}

uint64_t page_set_count_missing(const page_set *set, const page_set *other) {
    uint64_t count = 0;
    for (size_t place = 0; place < set->count; place++) {
        page_group group = set->items[place];
        page_set_subtract(&(page_set){.items = &group, .count = 1}, other);
        count += page_group_count(&group);
    }
    return count;
}

void page_set_free(page_set *set) {
    free(set->items);
    *set = (page_set){0};
}
