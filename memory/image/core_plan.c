#include "memory/image/core_plan.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"
#include "memory/image/process.h"
#include "proc/pagemap.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define DELETED " (deleted)"
/* A longer run of untouched pages is left out, and not made a hole. */
#define LONGEST_HOLE (UINT64_C(1) << 30)

#ifdef __aarch64__
#define STACK_POINTER 31
#else
#define STACK_POINTER 19
#endif

enum {
    ENTRIES_AT_ONCE = 4096,
    RED_ZONE_BYTES = 128,
    /* What a smaller gap would save is less than another read and write cost. */
    LEAST_GAP_BYTES = 16 << 10,
};

typedef enum {
    KEEP_NOTHING,
    KEEP_ANONYMOUS, /* what is not in memory is zero */
    KEEP_CODE,      /* what the process has not changed is in the file */
    KEEP_RESIDENT,  /* of a file of data or of shared memory, which may be of any size */
    KEEP_ALL,
} mapping_treatment;

typedef struct {
    core_plan *plan;
    int pagemap;
    uint64_t page_size;
    char *program;
    uint64_t *stack_pointers; /* in order */
    size_t thread_count;
    const atomic_bool *is_cancelled;
} planner;

static bool is_code(const planner *self, const char *path) {
    size_t length = strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0);
    char *bare = must_strndup(path, length);
    const char *version = strstr(text_basename(bare), ".so.");
    bool is_so = text_ends_with(bare, ".so") || text_ends_with(bare, ".dll") ||
                 text_ends_with(bare, ".exe") ||
                 (version && !version[4 + strspn(version + 4, "0123456789.")]) ||
                 (self->program && strcmp(bare, self->program) == 0);
    free(bare);
    return is_so;
}

/* The runtime writes its code and its types through another view of the same memory, so their pages
 * may not show as present in this one. */
static mapping_treatment treatment_of(const planner *self, const maps_entry *entry) {
    const char *name = text_basename(entry->name);
    bool is_device = text_starts_with(entry->name, "/dev/") &&
                     !text_starts_with(entry->name, "/dev/shm/") &&
                     !text_starts_with(entry->name, "/dev/zero");
    if (!entry->is_readable || is_device || text_starts_with(name, "[vvar") ||
        text_starts_with(name, "[vsyscall"))
        return KEEP_NOTHING;
    if (text_starts_with(name, "memfd:doublemapper") || strcmp(name, "[vdso]") == 0)
        return KEEP_ALL;
    if (entry->name[0] != '/')
        return entry->is_shared ? KEEP_RESIDENT : KEEP_ANONYMOUS;
    return is_code(self, entry->name) && !(entry->is_shared && entry->is_writable) ? KEEP_CODE
                                                                                   : KEEP_RESIDENT;
}

/* Joins it to the last part if that is of the same mapping, and ends at most `gap` before it. */
static void add_part(core_part_list *list, core_part part, uint64_t gap) {
    core_part *last = list->count ? &list->items[list->count - 1] : NULL;
    uint64_t end = last ? last->address + last->size : 0;
    if (last && last->mapping == part.mapping && part.address - end <= gap) {
        part.size += part.address - end;
        last->size += part.size;
    } else {
        *(core_part *)ARRAY_PUSH(list) = part;
    }
    list->bytes += part.size;
}

static void plan_page(core_plan *plan, mapping_treatment treatment, core_part page,
                      uint64_t state) {
    bool is_there = state & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED);
    if (treatment == KEEP_RESIDENT && is_there) {
        page.offset = plan->segments.bytes;
        add_part(&plan->segments, page, 0);
    }
    if (treatment == KEEP_CODE && (!is_there || state & PAGE_IS_FILES))
        add_part(&plan->unchanging, page, 0);
    else if (is_there)
        add_part(&plan->changing, page, treatment == KEEP_ANONYMOUS ? LEAST_GAP_BYTES : 0);
}

/* Most of a stack has never been used. Thousands of them would make a file of many GB, though one
 * of holes. */
static uint64_t find_first_used(const planner *self, const maps_entry *entry,
                                uint64_t first_touched) {
    size_t below = sorted_count_up_to(self->stack_pointers, self->thread_count, sizeof(uint64_t),
                                      entry->end - 1);
    uint64_t top = below ? self->stack_pointers[below - 1] : 0;
    if (top < entry->start + RED_ZONE_BYTES)
        return entry->start;
    top = (top - RED_ZONE_BYTES) / self->page_size * self->page_size;
    return top < first_touched ? top : first_touched;
}

/* Gives an anonymous mapping its segments, and its parts, from `first` on, their places in those.
 */
static void lay_out_anonymous(const planner *self, const maps_entry *entry, size_t first) {
    core_plan *plan = self->plan;
    core_part *parts = plan->changing.items;
    size_t count = plan->changing.count;
    uint64_t end =
        first < count ? find_first_used(self, entry, parts[first].address) : entry->start;
    for (size_t i = first; i <= count; i++) {
        uint64_t next = i < count ? parts[i].address : entry->end;
        if (next > end && next - end <= LONGEST_HOLE)
            add_part(&plan->segments, (core_part){end, next - end, plan->segments.bytes, entry}, 0);
        if (i == count)
            return;
        parts[i].offset = plan->segments.bytes;
        add_part(&plan->segments, parts[i], 0);
        end = next + parts[i].size;
    }
}

static bool plan_mapping(planner *self, const maps_entry *entry) {
    core_plan *plan = self->plan;
    mapping_treatment treatment = treatment_of(self, entry);
    core_part whole = {entry->start, entry->end - entry->start, plan->segments.bytes, entry};
    size_t first_changing = plan->changing.count;
    if (treatment == KEEP_ALL)
        add_part(&plan->changing, whole, 0);
    for (uint64_t done = 0;
         treatment != KEEP_NOTHING && treatment != KEEP_ALL && done < whole.size;) {
        uint64_t states[ENTRIES_AT_ONCE];
        uint64_t count = (whole.size - done) / self->page_size;
        count = count < ENTRIES_AT_ONCE ? count : ENTRIES_AT_ONCE;
        off_t place = (off_t)((whole.address + done) / self->page_size * sizeof *states);
        if (*self->is_cancelled || pread(self->pagemap, states, count * sizeof *states, place) !=
                                       (ssize_t)(count * sizeof *states))
            return false;
        for (size_t i = 0; i < count; i++, done += self->page_size)
            plan_page(
                plan, treatment,
                (core_part){whole.address + done, self->page_size, whole.offset + done, entry},
                states[i]);
    }
    if (treatment == KEEP_ANONYMOUS)
        lay_out_anonymous(self, entry, first_changing);
    else if (treatment == KEEP_CODE || treatment == KEEP_ALL)
        add_part(&plan->segments, whole, 0);
    return true;
}

bool core_plan_make(core_plan *plan, const process *target, const stopped_threads *threads,
                    const atomic_bool *is_cancelled, error *err) {
    *plan = (core_plan){0};
    planner self = {plan,
                    openat(target->folder, "pagemap", O_RDONLY | O_CLOEXEC),
                    (uint64_t)sysconf(_SC_PAGESIZE),
                    NULL,
                    must_alloc(threads->count * sizeof(uint64_t)),
                    threads->count,
                    is_cancelled};
    bool ok = self.pagemap >= 0 && maps_read(target, &plan->maps);
    self.program = ok ? file_read_link(target->folder, "exe") : NULL;
    for (size_t i = 0; i < threads->count; i++)
        self.stack_pointers[i] = threads->items[i].registers[STACK_POINTER];
    sorted_sort(self.stack_pointers, threads->count, sizeof(uint64_t));
    for (size_t i = 0; ok && i < plan->maps.count; i++)
        ok = plan_mapping(&self, &plan->maps.items[i]);
    ok = ok || (*is_cancelled ? fail(err, ERROR_INTERRUPTED, "the dump was interrupted")
                              : process_explain_refusal(target, err));
    file_close(&self.pagemap);
    free(self.program);
    free(self.stack_pointers);
    return ok;
}

void core_plan_free(core_plan *plan) {
    maps_free(&plan->maps);
    free(plan->segments.items);
    free(plan->changing.items);
    free(plan->unchanging.items);
    *plan = (core_plan){0};
}
