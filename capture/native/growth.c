#include "capture/native/growth.h"

#include "base/memory.h"

#include <stdlib.h>
#include <uthash.h>

enum {
    MOST_STEPS = 16,
    MOST_MISSED_SAMPLES = 4,
    /* Code that keeps less than one in this many of its pages is taken to free them all. */
    CHURN_RATIO = 20,
};

typedef struct held_block {
    uint64_t address, size;
    uint32_t stack;
    UT_hash_handle hh;
} held_block;

void growth_note_fault(growth_evidence *evidence, uint64_t address, uint32_t stack,
                       uint32_t period) {
    sampled_fault fault = {address, stack, period, (uint32_t)evidence->faults.count};
    if (evidence->faults.count < GROWTH_MAX_FAULTS)
        *(sampled_fault *)ARRAY_PUSH(&evidence->faults) = fault;
}

bool growth_note_block(growth_evidence *evidence, uint64_t address, uint64_t size, uint32_t stack) {
    growth_note_free(evidence, address);
    if (HASH_COUNT(evidence->blocks) == GROWTH_MAX_BLOCKS)
        return false;
    held_block *block = must_alloc(sizeof *block);
    *block = (held_block){.address = address, .size = size, .stack = stack};
    HASH_ADD(hh, evidence->blocks, address, sizeof address, block);
    return true;
}

void growth_note_free(growth_evidence *evidence, uint64_t address) {
    held_block *block = NULL;
    HASH_FIND(hh, evidence->blocks, &address, sizeof address, block);
    if (block)
        HASH_DEL(evidence->blocks, block);
    free(block);
}

void growth_forget_blocks(growth_evidence *evidence) {
    held_block *next = evidence->blocks;
    HASH_CLEAR(hh, evidence->blocks);
    for (held_block *block = next; block; block = next) {
        next = block->hh.next;
        free(block);
    }
}

void growth_evidence_free(growth_evidence *evidence) {
    growth_forget_blocks(evidence);
    free(evidence->faults.items);
    *evidence = (growth_evidence){0};
}

static double held_bytes_of(const held_block *block, const page_set *held) {
    uint64_t bytes = 0;
    for (uint64_t at = block->address, left = block->size; left;) {
        uint64_t piece = held->page_bytes - at % held->page_bytes;
        piece = piece < left ? piece : left;
        bytes += page_set_has(held, at / held->page_bytes) ? piece : 0;
        at += piece;
        left -= piece;
    }
    return (double)bytes;
}

static double apportion_blocks(const growth_evidence *evidence, page_set *held, double *weights) {
    double sum = 0;
    for (const held_block *block = evidence->blocks; block; block = block->hh.next) {
        double bytes = held_bytes_of(block, held);
        weights[block->stack] += bytes;
        sum += bytes;
    }
    for (const held_block *block = evidence->blocks; block; block = block->hh.next)
        for (uint64_t page = block->address / held->page_bytes;
             page * held->page_bytes < block->address + block->size; page++)
            page_set_remove(held, page);
    return sum;
}

/* By group, and the latest first. */
static int by_group(const void *left, const void *right, void *context) {
    uint64_t group_bytes = *(const uint64_t *)context;
    const sampled_fault *a = left;
    const sampled_fault *b = right;
    if (a->address / group_bytes != b->address / group_bytes)
        return a->address < b->address ? -1 : 1;
    return a->arrival < b->arrival ? 1 : -1;
}

/* A group's gained pages, and the samples that speak for them. */
typedef struct {
    uint64_t number, pages;
    sampled_fault *faults;
    size_t count;
    double sampled_pages; /* that those stand for */
    bool is_doubtful;     /* all of them are of code that churns */
} gained_group;

/* A page may have been faulted in, freed and faulted in again, each time by other code. So only the
 * latest samples count, and only as many as could have brought the group's pages in. */
static void choose_faults(gained_group *group, sampled_fault *faults, size_t count,
                          page_set *gained) {
    group->faults = faults;
    for (size_t i = 0; i < count && group->sampled_pages < (double)group->pages; i++) {
        uint64_t page = faults[i].address / gained->page_bytes;
        if (!page_set_has(gained, page))
            continue;
        page_set_remove(gained, page);
        group->sampled_pages += faults[i].period;
        faults[group->count++] = faults[i];
    }
}

/* For each stack: its samples, less CHURN_RATIO for each that speaks for a group. */
static int64_t *count_samples(const growth_evidence *evidence) {
    size_t stacks = 1;
    for (size_t i = 0; i < evidence->faults.count; i++)
        if (evidence->faults.items[i].stack >= stacks)
            stacks = (size_t)evidence->faults.items[i].stack + 1;
    int64_t *excess = must_alloc(stacks * sizeof *excess);
    for (size_t i = 0; i < evidence->faults.count; i++)
        excess[evidence->faults.items[i].stack]++;
    return excess;
}

/* A sample of code that churns counts only in a group that has no other. */
static void discount_churn(gained_group *groups, size_t count, int64_t *excess) {
    for (gained_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            excess[group->faults[i].stack] -= CHURN_RATIO;
    for (gained_group *group = groups; group < groups + count; group++) {
        gained_group sure = {group->number, group->pages, group->faults, 0, 0, false};
        for (size_t i = 0; i < group->count; i++) {
            if (excess[group->faults[i].stack] > 0)
                continue;
            sure.sampled_pages += group->faults[i].period;
            sure.faults[sure.count++] = group->faults[i];
        }
        group->is_doubtful = true;
        if (sure.count)
            *group = sure;
    }
}

static gained_group *list_groups(growth_evidence *evidence, page_set *gained) {
    gained_group *groups = must_alloc(gained->count * sizeof *groups);
    uint64_t group_bytes = gained->page_bytes * PAGE_GROUP_SIZE;
    sampled_fault *faults = evidence->faults.items;
    size_t count = evidence->faults.count;
    int64_t *excess = count_samples(evidence);
    if (count)
        qsort_r(faults, count, sizeof *faults, by_group, &group_bytes);
    for (size_t i = 0, first = 0, end = 0; i < gained->count; i++, first = end) {
        uint64_t number = groups[i].number = gained->items[i].number;
        groups[i].pages = page_group_count(&gained->items[i]);
        for (; end < count && faults[end].address / group_bytes <= number; end++)
            first += faults[end].address / group_bytes < number;
        if (end > first)
            choose_faults(&groups[i], faults + first, end - first, gained);
    }
    discount_churn(groups, gained->count, excess);
    free(excess);
    return groups;
}

/* Where samples are far apart, a group may have none by chance, or only an older one of code that
 * has since freed the page. Its nearest neighbour in the same stretch of growth then speaks for it.
 * NULL if there is none. */
static const gained_group *find_witness(const gained_group *groups, size_t count, size_t place,
                                        bool trusts_churn) {
    const gained_group *own = &groups[place];
    for (size_t step = 0; step <= MOST_STEPS; step++) {
        const size_t sides[] = {place - step, place + step};
        for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
            const gained_group *near = sides[i] < count ? &groups[sides[i]] : NULL;
            if (near && near->count && (trusts_churn || !near->is_doubtful) &&
                near->number - own->number == sides[i] - place &&
                (!step || own->pages < (uint64_t)MOST_MISSED_SAMPLES * near->faults[0].period))
                return near;
        }
    }
    return NULL;
}

growth_sums growth_apportion(growth_evidence *evidence, const page_set *before, page_set *after,
                             double *weights) {
    growth_sums sums = {.released =
                            (double)(page_set_count_missing(before, after) * after->page_bytes)};
    sums.in_blocks = apportion_blocks(evidence, after, weights);
    page_set_subtract(after, before);
    gained_group *groups = list_groups(evidence, after);
    for (size_t place = 0; place < after->count; place++) {
        const gained_group *witness = find_witness(groups, after->count, place, false);
        witness = witness ? witness : find_witness(groups, after->count, place, true);
        double bytes = (double)(groups[place].pages * after->page_bytes);
        for (size_t i = 0; witness && i < witness->count; i++)
            weights[witness->faults[i].stack] +=
                bytes * witness->faults[i].period / witness->sampled_pages;
        *(witness ? &sums.by_faults : &sums.unsampled) += bytes;
    }
    free(groups);
    return sums;
}
