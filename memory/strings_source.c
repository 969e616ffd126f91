#include "memory/strings_source.h"

#include "base/memory.h"
#include "memory/inspect/string_holders.h"
#include "memory/inspect/value_reader.h"

#include <stdlib.h>
#include <sys/mman.h>

#define MAX_PASSES 256
#define MAX_PROBES 4096
#define MAX_TALLIES 1000000
#define MIX UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint64_t address; /* of its first copy; 0 for a free slot */
    uint32_t check;   /* a part of its hash */
    uint32_t count;   /* of copies; among the listed ones, its place in the list */
} text_slot;

typedef struct {
    text_slot *slots;
    size_t mask, used;
} text_table;

typedef struct {
    uint64_t count;
    string_holder holder;
    size_t item;
} holder_tally;

typedef struct {
    clr_runtime *clr;
    duplicate_list list;
    size_t most, capacity;
    uint64_t unread;

    /* Two bits for each hash: seen, and seen again. A text that is seen once needs no slot. */
    uint8_t *filter;
    uint64_t filter_mask, suspects;
    text_table table;
    uint32_t pass, passes; /* each takes a share of the hashes */
    bool has_overflowed;

    interned holders; /* of pairs of an item and a holder */
    struct {
        holder_tally *items;
        size_t count, capacity;
    } tallies;
} string_counter;

/* With the length that comes before them, so that even an empty string has some. */
static span units_of(clr_runtime *clr, uint64_t address) {
    uint64_t start = address + CLR_STRING_TEXT - 4;
    size_t size = 4 + 2 * (size_t)image_u32(clr->space, start);
    span bytes = image_at(clr->space, start);
    return bytes.size >= size ? (span){bytes.data, size} : image_view(clr->space, start, size);
}

static uint64_t hash_of(span bytes) {
    uint64_t hash = 0;
    for (size_t at = 0; at < bytes.size; at += 8) {
        uint64_t word = 0;
        if (at + 8 <= bytes.size)
            memcpy(&word, bytes.data + at, 8);
        else
            memcpy(&word, bytes.data + at, bytes.size - at);
        hash = (hash ^ word) * MIX;
        hash ^= hash >> 32;
    }
    hash *= MIX;
    return hash ^ hash >> 29;
}

static text_table table_new(uint64_t texts, unsigned most_bits) {
    size_t size = 16;
    while (size < 2 * texts && size < (size_t)1 << most_bits)
        size *= 2;
    return (text_table){must_map(NULL, 0, size * sizeof(text_slot)), size - 1, 0};
}

static void table_free(text_table *table) {
    munmap(table->slots, (table->mask + 1) * sizeof(text_slot));
}

/* The text's slot, or the free one that it would take. NULL if the table is too crowded. */
static text_slot *find_slot(const string_counter *self, span units, uint64_t hash) {
    uint32_t check = (uint32_t)(hash >> 32);
    for (size_t i = 0; i < MAX_PROBES; i++) {
        text_slot *slot = &self->table.slots[(hash + i) & self->table.mask];
        if (!slot->address)
            return slot;
        span other = slot->check == check ? units_of(self->clr, slot->address) : (span){0};
        if (other.data && other.size == units.size &&
            memcmp(other.data, units.data, units.size) == 0)
            return slot;
    }
    return NULL;
}

/* Counting. */

static uint8_t *filter_cell(const string_counter *self, uint64_t hash, unsigned *shift) {
    uint64_t place = hash >> 20 & self->filter_mask;
    *shift = 2 * (unsigned)(place % 4);
    return &self->filter[place / 4];
}

static bool filter_string(void *context, clr_object object, uint64_t size) {
    string_counter *self = context;
    if (object.type->kind != TYPE_STRING)
        return true;
    span units = units_of(self->clr, object.address);
    unsigned shift = 0;
    uint8_t *cell = filter_cell(self, hash_of(units), &shift);
    self->list.strings++;
    self->list.bytes += size;
    self->unread += !units.size;
    self->suspects += (*cell >> shift & 3) == 1;
    *cell |= (uint8_t)((*cell >> shift & 1 ? 2U : 1U) << shift);
    return true;
}

static bool count_string(void *context, clr_object object, uint64_t size) {
    (void)size;
    string_counter *self = context;
    span units = object.type->kind == TYPE_STRING ? units_of(self->clr, object.address) : (span){0};
    if (!units.size)
        return true;
    uint64_t hash = hash_of(units);
    unsigned shift = 0;
    const uint8_t *cell = filter_cell(self, hash, &shift);
    if ((hash >> 48) * self->passes >> 16 != self->pass || !(*cell >> shift & 2))
        return true;
    text_slot *slot = find_slot(self, units, hash);
    if (!slot || (!slot->address && ++self->table.used > self->table.mask / 8 * 7)) {
        self->has_overflowed = true;
        return false;
    }
    if (!slot->address)
        *slot = (text_slot){object.address, (uint32_t)(hash >> 32), 0};
    slot->count++;
    return true;
}

static int by_waste(const void *left, const void *right) {
    const duplicate_string *a = left, *b = right;
    if (a->wasted != b->wasted)
        return a->wasted < b->wasted ? 1 : -1;
    return (a->address > b->address) - (a->address < b->address);
}

static void keep_the_worst(string_counter *self) {
    qsort(self->list.items, self->list.count, sizeof *self->list.items, by_waste);
    self->list.count = self->list.count < self->most ? self->list.count : self->most;
}

static void empty_table(string_counter *self) {
    for (size_t i = 0; i <= self->table.mask; i++) {
        text_slot slot = self->table.slots[i];
        self->table.slots[i] = (text_slot){0};
        if (slot.count < 2)
            continue;
        uint64_t wasted =
            (slot.count - 1) * clr_object_size(self->clr, clr_object_at(self->clr, slot.address));
        self->list.duplicated++;
        self->list.wasted += wasted;
        if (self->list.count == self->capacity)
            keep_the_worst(self);
        self->list.items[self->list.count++] =
            (duplicate_string){.copies = slot.count, .wasted = wasted, .address = slot.address};
    }
    self->table.used = 0;
}

/* Most suspects are either copies of one text, or two texts that share a hash. */
static void count_all(string_counter *self, const clr_reachable *reachable, unsigned table_bits,
                      atomic_int *percent) {
    self->table = table_new(2 * self->suspects, table_bits);
    self->passes = (uint32_t)(1 + 2 * self->suspects / (self->table.mask / 8 * 7));
    for (self->pass = 0; self->pass < self->passes;) {
        if (percent)
            *percent = (int)(40 + 30 * self->pass / self->passes);
        self->has_overflowed = false;
        clr_each_reachable(reachable, count_string, self);
        empty_table(self);
        self->pass++;
        if (self->has_overflowed && self->passes < MAX_PASSES) {
            self->passes *= 2;
            self->list.count = self->list.duplicated = self->list.wasted = self->pass = 0;
        } else if (self->has_overflowed && !self->list.shortfall.size) {
            buffer_add_text(&self->list.shortfall,
                            "there are too many different strings to compare them all");
        }
    }
    keep_the_worst(self);
    table_free(&self->table);
}

/* Holders. */

static void tally_holder(void *context, uint64_t string, string_holder holder) {
    string_counter *self = context;
    span units = units_of(self->clr, string);
    const text_slot *slot = units.size ? find_slot(self, units, hash_of(units)) : NULL;
    if (!slot || !slot->address)
        return;
    uint64_t key[] = {slot->count, (uintptr_t)holder.field, holder.root, holder.way};
    uint32_t number =
        interned_add_up_to(&self->holders, (span){(const uint8_t *)key, sizeof key}, MAX_TALLIES);
    if (number == self->tallies.count)
        *(holder_tally *)ARRAY_PUSH(&self->tallies) = (holder_tally){0, holder, slot->count};
    if (number != NOT_INTERNED)
        self->tallies.items[number].count++;
}

static void describe(string_counter *self, size_t index) {
    duplicate_string *item = &self->list.items[index];
    clr_object string = clr_object_at(self->clr, item->address);
    buffer text = {0};
    value_add_string(&text, self->clr, string, VALUE_MAX_UNITS);
    item->text = buffer_release(&text);
    item->length = clr_object_length(self->clr, string);
    item->is_cut = item->length > VALUE_MAX_UNITS;
    span units = units_of(self->clr, item->address);
    uint64_t hash = hash_of(units);
    text_slot *slot = find_slot(self, units, hash);
    if (slot)
        *slot = (text_slot){item->address, (uint32_t)(hash >> 32), (uint32_t)index};
}

static void find_holders(string_counter *self, const clr_reachable *reachable) {
    self->table = table_new(4 * self->list.count, STRINGS_TABLE_BITS);
    for (size_t i = 0; i < self->list.count; i++)
        describe(self, i);
    if (self->list.count)
        string_holders_find(self->clr, reachable, tally_holder, self);
    for (size_t i = 0; i < self->tallies.count; i++) {
        const holder_tally *tally = &self->tallies.items[i];
        duplicate_string *item = &self->list.items[tally->item];
        if (tally->count <= item->held)
            continue;
        free(item->holder);
        item->holder = string_holder_name(self->clr, tally->holder);
        item->held = tally->count;
    }
    interned_free(&self->holders);
    free(self->tallies.items);
    table_free(&self->table);
}

duplicate_list strings_from_memory(clr_runtime *clr, size_t most, unsigned table_bits,
                                   atomic_int *percent) {
    string_counter self = {.clr = clr,
                           .most = most < STRINGS_MAX_LISTED ? most : STRINGS_MAX_LISTED,
                           .filter_mask = 1023};
    self.capacity = 2 * self.most + 1024;
    self.list.items = must_realloc(NULL, self.capacity, sizeof *self.list.items);
    clr_reachable *reachable = clr_find_reachable(clr, percent, 30);
    while (self.filter_mask < 8 * reachable->objects && self.filter_mask >> (table_bits + 5) == 0)
        self.filter_mask = 2 * self.filter_mask + 1;
    self.filter = must_map(NULL, 0, self.filter_mask / 4 + 1);
    clr_each_reachable(reachable, filter_string, &self);
    if (!clr_add_reachable_shortfall(&self.list.shortfall, reachable) && self.unread)
        buffer_add_text(&self.list.shortfall, "the dump lacks the text of some strings");
    count_all(&self, reachable, table_bits, percent);
    munmap(self.filter, self.filter_mask / 4 + 1);
    if (percent)
        *percent = 70;
    find_holders(&self, reachable);
    clr_reachable_free(reachable);
    return self.list;
}
