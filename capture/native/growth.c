#include "capture/native/growth.h"

#include "base/memory.h"

#include <stdlib.h>
#include <uthash.h>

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

/* A page may have been faulted in, freed and faulted in again, each time by other code. So only the
 * latest samples count, and only as many as could have brought the group's pages in. */
static size_t choose_faults(sampled_fault *faults, size_t count, page_set *gained, uint64_t pages,
                            double *chosen_pages) {
    size_t chosen = 0;
    for (size_t i = 0; i < count && *chosen_pages < (double)pages; i++) {
        uint64_t page = faults[i].address / gained->page_bytes;
        if (!page_set_has(gained, page))
            continue;
        page_set_remove(gained, page);
        *chosen_pages += faults[i].period;
        faults[chosen++] = faults[i];
    }
    return chosen;
}

growth_sums growth_apportion(growth_evidence *evidence, const page_set *before, page_set *after,
                             double *weights) {
    growth_sums sums = {.in_blocks = apportion_blocks(evidence, after, weights)};
    uint64_t group_bytes = after->page_bytes * PAGE_GROUP_SIZE;
    sampled_fault *faults = evidence->faults.items;
    size_t count = evidence->faults.count;
    page_set_subtract(after, before);
    if (count)
        qsort_r(faults, count, sizeof *faults, by_group, &group_bytes);
    for (size_t i = 0, first = 0, end = 0; i < after->count; i++, first = end) {
        uint64_t number = after->items[i].number;
        uint64_t pages = page_group_count(&after->items[i]);
        double bytes = (double)(pages * after->page_bytes);
        for (; end < count && faults[end].address / group_bytes <= number; end++)
            first += faults[end].address / group_bytes < number;
        double chosen_pages = 0;
        size_t chosen =
            end > first ? choose_faults(faults + first, end - first, after, pages, &chosen_pages)
                        : 0;
        for (size_t each = first; each < first + chosen; each++)
            weights[faults[each].stack] += bytes * faults[each].period / chosen_pages;
        *(chosen ? &sums.by_faults : &sums.unsampled) += bytes;
    }
    return sums;
}
