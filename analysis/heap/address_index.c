#include "analysis/heap/address_index.h"

#include "base/bits.h"
#include "base/memory.h"
#include "base/sorted.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A longer gap between two objects starts a new run, since another region may lie inside it. */
    LONGEST_GAP = 1 << 20,
    OBJECTS_IN_BUCKET = 4,
    /* A bucket of a dense run has 32 places. */
    PLACE_BYTES = 8,
    DENSE_SHIFT = 8,
    BATCH = 32,
    /* An object's references often lead to a few regions in turn. A region has 4 MB or more. */
    RECENT_RUNS = 64,
    REGION_BITS = 22,
};

static inline uint32_t bit_of(uint64_t offset) {
    return 1U << offset / PLACE_BYTES % 32;
}

static void fill_buckets(const address_index *index, const address_run *run) {
    uint32_t *buckets = index->buckets + run->first_bucket;
    if (run->is_dense) {
        for (uint32_t object = run->end; object-- > run->first;) {
            uint64_t offset = index->addresses[object] - run->least;
            buckets[2 * (offset >> DENSE_SHIFT)] = object;
            buckets[2 * (offset >> DENSE_SHIFT) + 1] |= bit_of(offset);
        }
        return;
    }
    size_t filled = 0;
    for (uint32_t object = run->first; object < run->end; object++)
        while (filled <= (index->addresses[object] - run->least) >> run->shift)
            buckets[filled++] = object;
    buckets[filled] = run->end;
}

address_index address_index_new(const char *folder, const uint64_t *addresses, uint32_t objects) {
    address_index index = {.addresses = addresses};
    for (uint32_t first = 0, end = 0; first < objects; first = end) {
        uint64_t bits = addresses[first];
        for (end = first + 1; end < objects && addresses[end] > addresses[end - 1] &&
                              addresses[end] - addresses[end - 1] <= LONGEST_GAP;
             end++)
            bits |= addresses[end];
        uint64_t width = addresses[end - 1] - addresses[first];
        *(address_run *)ARRAY_PUSH(&index) = (address_run){
            addresses[first], width, first, end,
            .is_dense = bits % PLACE_BYTES == 0 && width >> DENSE_SHIFT < end - first};
    }
    SORTED_SORT(&index);
    size_t buckets = 0;
    for (size_t i = 0; i < index.count; i++) {
        address_run *run = &index.items[i];
        run->shift = run->is_dense ? DENSE_SHIFT : 0;
        while (!run->is_dense &&
               run->span >> run->shift > (run->end - run->first) / OBJECTS_IN_BUCKET)
            run->shift++;
        run->first_bucket = buckets;
        buckets += (run->span >> run->shift << run->is_dense) + 2;
    }
    index.buckets = big_array_new(folder, buckets, sizeof *index.buckets);
    for (size_t i = 0; i < index.count; i++)
        fill_buckets(&index, &index.items[i]);
    return index;
}

void address_index_free(address_index *index) {
    free(index->items);
    big_array_free(index->buckets);
}

/* NULL if it lies in no run. `*recent` is the one to try first. */
static inline const address_run *find_run(const address_index *index, uint64_t address,
                                          const address_run **recent) {
    if (!*recent || address - (*recent)->least > (*recent)->span) {
        size_t below = SORTED_COUNT_UP_TO(index, address);
        if (!below || address - index->items[below - 1].least > index->items[below - 1].span)
            return NULL;
        *recent = &index->items[below - 1];
    }
    return *recent;
}

static inline const uint32_t *find_bucket(const address_index *index, const address_run *run,
                                          uint64_t address) {
    return &index->buckets[run->first_bucket +
                           ((address - run->least) >> run->shift << run->is_dense)];
}

static inline uint32_t search_dense(const address_index *index, const address_run *run,
                                    uint64_t address) {
    uint64_t offset = address - run->least;
    const uint32_t *bucket = &index->buckets[run->first_bucket + 2 * (offset >> DENSE_SHIFT)];
    uint32_t bit = bit_of(offset);
    return (bucket[1] & bit) && offset % PLACE_BYTES == 0
               ? bucket[0] + bits_count(bucket[1] & (bit - 1))
               : NO_OBJECT;
}

static inline uint32_t search(const address_index *index, const address_run *run,
                              uint64_t address) {
    if (run->is_dense)
        return search_dense(index, run, address);
    const uint32_t *bucket = find_bucket(index, run, address);
    uint32_t object = bucket[0];
    for (uint32_t width = bucket[1] - object; width > 1; width -= width / 2)
        object += index->addresses[object + width / 2] <= address ? width / 2 : 0;
    return index->addresses[object] == address ? object : NO_OBJECT;
}

uint32_t address_index_find(const address_index *index, uint64_t address) {
    const address_run *run = NULL;
    return find_run(index, address, &run) ? search(index, run, address) : NO_OBJECT;
}

static inline const address_run **recent_for(const address_run **recent, uint64_t address) {
    return &recent[(address >> REGION_BITS) % RECENT_RUNS];
}

/* The addresses from `first` on that lie in dense runs, or in none. Each takes one load, and the
 * processor has many of those under way by itself. Returns where it stopped. */
static size_t find_dense(const address_index *index, void *addresses, size_t first, size_t count,
                         const address_run **recent) {
    for (size_t i = first; i < count; i++) {
        uint64_t address = 0;
        memcpy(&address, (uint64_t *)addresses + i, sizeof address);
        const address_run *run = find_run(index, address, recent_for(recent, address));
        if (run && !run->is_dense)
            return i;
        uint32_t found = run ? search_dense(index, run, address) : NO_OBJECT;
        memcpy((uint32_t *)addresses + i, &found, sizeof found);
    }
    return count;
}

/* A search needs two loads in turn, so those of a whole batch are asked for first. */
static void find_batch(const address_index *index, void *addresses, size_t first, size_t size,
                       const address_run **recent) {
    uint64_t wanted[BATCH];
    const address_run *runs[BATCH];
    memcpy(wanted, (uint64_t *)addresses + first, size * sizeof *wanted);
    for (size_t i = 0; i < size; i++) {
        runs[i] = find_run(index, wanted[i], recent_for(recent, wanted[i]));
        if (runs[i])
            __builtin_prefetch(find_bucket(index, runs[i], wanted[i]));
    }
    for (size_t i = 0; i < size; i++)
        if (runs[i] && !runs[i]->is_dense)
            __builtin_prefetch(&index->addresses[*find_bucket(index, runs[i], wanted[i])]);
    for (size_t i = 0; i < size; i++) {
        uint32_t found = runs[i] ? search(index, runs[i], wanted[i]) : NO_OBJECT;
        memcpy((uint32_t *)addresses + first + i, &found, sizeof found);
    }
}

uint32_t *address_index_find_all(const address_index *index, void *addresses, size_t count) {
    const address_run *recent[RECENT_RUNS] = {0};
    for (size_t done = 0; (done = find_dense(index, addresses, done, count, recent)) < count;) {
        size_t size = count - done < BATCH ? count - done : BATCH;
        find_batch(index, addresses, done, size, recent);
        done += size;
    }
    return addresses;
}
