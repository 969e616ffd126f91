#include "memory/image/resident.h"

#include "base/file.h"
#include "base/memory.h"
#include "memory/image/process.h"
#include "memory/image/seccomp.h"
#include "proc/maps.h"
#include "proc/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

enum {
    GROUP_PAGES = 512,
    MAX_GROUPS = 1 << 17, /* 256 GiB in pages of 4 KiB */
    PIECE_BYTES = 1024,
};

typedef struct {
    uint64_t number;
    uint64_t present[GROUP_PAGES / 64], held[GROUP_PAGES / 64];
    UT_hash_handle hh;
} page_states;

struct resident_pages {
    const process *target;
    maps_list maps;
    int pagemap;
    uint64_t page_bytes;
    page_states *groups;
    bool is_over_limit;
    uint8_t piece[PIECE_BYTES];
};

/* Memory that was only read is the kernel's one page of zeros, which is not exclusive. */
static void set_state(page_states *group, uint64_t page, uint64_t entry) {
    uint64_t bit = UINT64_C(1) << page % 64;
    if (entry & PAGE_IS_PRESENT)
        group->present[page % GROUP_PAGES / 64] |= bit;
    if (entry & (PAGE_IS_SWAPPED | PAGE_IS_EXCLUSIVE))
        group->held[page % GROUP_PAGES / 64] |= bit;
}

static void read_states(const resident_pages *self, page_states *group, uint64_t first,
                        size_t count) {
    uint64_t entries[GROUP_PAGES];
    ssize_t size = pread(self->pagemap, entries, count * 8, (off_t)(first * 8));
    for (size_t i = 0; size > 0 && i < (size_t)size / 8; i++)
        set_state(group, first + i, entries[i]);
}

static page_states *group_of(resident_pages *self, uint64_t page) {
    uint64_t number = page / GROUP_PAGES;
    page_states *group = NULL;
    HASH_FIND(hh, self->groups, &number, sizeof number, group);
    if (group)
        return group;
    if (HASH_COUNT(self->groups) == MAX_GROUPS) {
        self->is_over_limit = true;
        return NULL;
    }
    group = must_alloc(sizeof *group);
    group->number = number;
    HASH_ADD(hh, self->groups, number, sizeof number, group);
    read_states(self, group, number * GROUP_PAGES, GROUP_PAGES);
    return group;
}

static bool has_page(const uint64_t *bits, uint64_t page) {
    return bits[page % GROUP_PAGES / 64] >> page % 64 & 1;
}

uint64_t resident_held_bytes(void *pages, uint64_t start, uint64_t end) {
    resident_pages *self = pages;
    const page_states *group = NULL;
    uint64_t bytes = 0;
    for (uint64_t at = start, size = 0; at < end; at += size) {
        uint64_t page = at / self->page_bytes;
        if (!group || page % GROUP_PAGES == 0)
            group = group_of(self, page);
        if (!group)
            break;
        size = self->page_bytes - at % self->page_bytes;
        size = size < end - at ? size : end - at;
        bytes += has_page(group->held, page) ? size : 0;
    }
    return bytes;
}

bool resident_is_whole(const resident_pages *pages) {
    return !pages->is_over_limit;
}

static span read_piece(void *context, uint64_t address) {
    resident_pages *self = context;
    uint64_t page = address / self->page_bytes;
    page_states *group = group_of(self, page);
    /* It may have been touched since its group was looked up. */
    if (group && !has_page(group->present, page))
        read_states(self, group, page, 1);
    if (!group || !has_page(group->present, page))
        return (span){0};
    return (span){self->piece, process_read(self->target, address, self->piece,
                                            PIECE_BYTES - address % PIECE_BYTES)};
}

static void close_pages(void *context) {
    resident_pages *self = context;
    page_states *next = self->groups;
    HASH_CLEAR(hh, self->groups);
    for (page_states *group = next; group; group = next) {
        next = group->hh.next;
        free(group);
    }
    file_close(&self->pagemap);
    maps_free(&self->maps);
    free(self);
}

/* The kernel checks our right to read before it finds that nothing is mapped at 0. */
static bool may_read(const process *target) {
    return process_read(target, 0, &(char){0}, 1) || errno == EFAULT;
}

image *resident_image_open(const process *target, resident_pages **pages, error *err) {
    if (!seccomp_check(CALL_READ, err))
        return NULL;
    resident_pages *self = must_alloc(sizeof *self);
    self->target = target;
    self->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    self->pagemap = openat(target->folder, "pagemap", O_RDONLY | O_CLOEXEC);
    if (self->pagemap < 0 || !may_read(target) || !maps_read(target, &self->maps)) {
        process_explain_refusal(target, err);
        close_pages(self);
        return NULL;
    }
    image_facts facts = {.machine = IMAGE_OWN_MACHINE,
                         .pid = target->pid,
                         .mappings = must_realloc(NULL, self->maps.count, sizeof(image_mapping))};
    for (size_t i = 0; i < self->maps.count; i++) {
        const maps_entry *entry = &self->maps.items[i];
        if (entry->name[0] == '/')
            facts.mappings[facts.mapping_count++] =
                (image_mapping){entry->start, entry->end, entry->offset, entry->name};
    }
    *pages = self;
    return image_new((image_source){
        .facts = facts, .context = self, .read_page = read_piece, .close = close_pages});
}
