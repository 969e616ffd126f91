/* A stream of bits: a header; the offsets of calls; the ranges that may be interrupted anywhere;
 * the slots; for each call a set of the live ones; and for each 64 bytes of those ranges, the
 * slots' final states and the offsets at which they change. */
#include "memory/clr/gc_info.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    HAS_COOKIE = 0x4,
    HAS_PSP = 0x8,
    HAS_GENERIC_CONTEXT = 0x30,
    HAS_BASE_REGISTER = 0x40,
    HAS_EDIT_AREA = 0x100,
    HAS_REVERSE_CALL = 0x200,
    CHUNK_BITS = 6,
    NOWHERE = -1,
};

typedef struct {
    span bytes;
    uint64_t at;
    uint64_t *budget;
    bool failed;
} bit_reader;

typedef struct {
    bit_reader in;
    uint64_t call_count, range_count;
    int64_t call;                /* the point's place among the calls, or NOWHERE */
    int64_t place, range_length; /* the same in all the ranges, put end to end */
    size_t tracked;              /* how many slots come first, and are live only at times */
    bool *is_live;
} method_info;

static uint64_t read_bits(bit_reader *in, uint64_t count) {
    in->failed |= count > 32 || !*in->budget || in->at + count > 8 * in->bytes.size;
    if (in->failed)
        return 0;
    uint64_t word = 0;
    size_t left = in->bytes.size - in->at / 8;
    memcpy(&word, in->bytes.data + in->at / 8, left < sizeof word ? left : sizeof word);
    word >>= in->at % 8;
    in->at += count;
    --*in->budget;
    return word & ((1ULL << count) - 1);
}

/* Groups of `width` bits, each followed by one that says whether another comes. */
static uint64_t read_groups(bit_reader *in, unsigned width, unsigned *bits) {
    uint64_t value = 0;
    *bits = 0;
    do {
        value |= read_bits(in, width) << *bits;
        in->failed |= (*bits += width) > 32;
    } while (read_bits(in, 1));
    return value;
}

static uint64_t read_number(bit_reader *in, unsigned width) {
    return read_groups(in, width, &(unsigned){0});
}

static int64_t read_signed(bit_reader *in, unsigned width) {
    unsigned bits = 0;
    uint64_t value = read_groups(in, width, &bits);
    return (int64_t)(value ^ 1ULL << (bits - 1)) - (int64_t)(1ULL << (bits - 1));
}

static void skip_full_header(bit_reader *in, uint64_t flags, bool is_old) {
    if (flags & (HAS_COOKIE | HAS_GENERIC_CONTEXT))
        read_number(in, 5); /* the prologue's size */
    if (flags & HAS_COOKIE) {
        read_number(in, 3); /* the epilogue's */
        read_number(in, 6);
    }
    if (flags & HAS_PSP && is_old)
        read_number(in, 6);
    if (flags & HAS_GENERIC_CONTEXT)
        read_number(in, 6);
    /* 0 stands for rbp, which is the only one that is used. */
    in->failed |= flags & HAS_BASE_REGISTER && read_number(in, 3) != 0;
    if (flags & HAS_EDIT_AREA)
        read_number(in, 4);
    if (flags & HAS_REVERSE_CALL)
        read_number(in, 6);
    read_number(in, 3); /* the size of the outgoing arguments */
}

/* Before .NET 10 it has the kind of the result, and a call is known by its last byte. */
static void find_point(method_info *info, gc_point point) {
    bit_reader *in = &info->in;
    bool is_old = point.major < 10;
    uint64_t offset = point.offset - (is_old && !point.is_interrupted);
    bool is_full = read_bits(in, 1);
    uint64_t flags = read_bits(in, is_full ? 10 : 1);
    read_bits(in, !is_old ? 0 : is_full ? 4 : 2);
    uint64_t length = read_number(in, 8);
    if (is_full)
        skip_full_header(in, flags, is_old);
    info->call_count = read_number(in, 2);
    info->range_count = is_full ? read_number(in, 1) : 0;
    in->failed |= offset > length;
    uint64_t width = length > 1 ? 64 - (uint64_t)__builtin_clzll(length - 1) : 0;
    for (uint64_t i = 0; i < info->call_count && !in->failed; i++)
        if (read_bits(in, width) == offset && !point.is_interrupted)
            info->call = (int64_t)i;
    for (uint64_t i = 0, end = 0; i < info->range_count && !in->failed; i++) {
        uint64_t start = end + read_number(in, 6);
        end = start + read_number(in, 6) + 1;
        if (offset >= start && offset < end)
            info->place = info->range_length + (int64_t)(offset - start);
        info->range_length += (int64_t)(end - start);
    }
}

/* After a slot with no flags, the next is given as a step from it. */
static void read_slots(bit_reader *in, uint64_t count, bool are_registers, gc_slot_list *slots) {
    int64_t number = 0;
    for (uint64_t i = 0, flags = 1; i < count && !in->failed; i++) {
        gc_slot_base base = are_registers ? SLOT_IN_REGISTER : (gc_slot_base)read_bits(in, 2);
        if (flags) {
            number = are_registers ? (int64_t)read_number(in, 3) : read_signed(in, 6);
            flags = read_bits(in, 2);
        } else {
            number += (int64_t)(are_registers ? read_number(in, 2) + 1 : read_number(in, 4));
        }
        in->failed |= llabs(number) > INT32_MAX / 8 || (base == SLOT_IN_REGISTER) != are_registers;
        *(gc_slot *)ARRAY_PUSH(slots) =
            (gc_slot){base, in->failed ? 0 : (int32_t)(are_registers ? number : 8 * number)};
    }
}

static void read_slot_table(method_info *info, gc_slot_list *slots) {
    bit_reader *in = &info->in;
    uint64_t registers = read_bits(in, 1) ? read_number(in, 2) : 0;
    bool has_words = read_bits(in, 1);
    uint64_t tracked = has_words ? read_number(in, 2) : 0;
    uint64_t untracked = has_words ? read_number(in, 1) : 0;
    in->failed |= registers + tracked + untracked > GC_INFO_MAX_SLOTS;
    read_slots(in, registers, true, slots);
    read_slots(in, tracked, false, slots);
    info->tracked = slots->count;
    read_slots(in, untracked, false, slots);
}

/* A bit for each slot, or else the lengths of runs that are out and in by turns. */
static void read_set(method_info *info, bool may_be_runs) {
    bit_reader *in = &info->in;
    if (!may_be_runs || !read_bits(in, 1)) {
        for (size_t i = 0; i < info->tracked; i++)
            info->is_live[i] = read_bits(in, 1);
        return;
    }
    bool are_widths_swapped = read_bits(in, 1);
    for (uint64_t run = 0, slot = 0; slot < info->tracked && !in->failed; run++) {
        bool is_in = run % 2;
        uint64_t end = slot + read_number(in, is_in != are_widths_swapped ? 2 : 4) + (run > 0);
        in->failed |= end > info->tracked;
        for (; slot < end && !in->failed; slot++)
            info->is_live[slot] = is_in;
    }
}

/* Goes to an entry of the table that starts here, and on to the data that follow the table. */
static uint64_t read_entry(bit_reader *in, uint64_t table, uint64_t count, uint64_t width,
                           uint64_t index) {
    in->at = table + index * width;
    uint64_t entry = read_bits(in, width);
    in->at = (table + count * width + 7) & ~7ULL;
    return entry;
}

static void read_at_call(method_info *info, uint64_t width) {
    bit_reader *in = &info->in;
    uint64_t skipped = width ? read_entry(in, in->at, info->call_count, width, (uint64_t)info->call)
                             : (uint64_t)info->call * info->tracked;
    in->at += skipped;
    read_set(info, width > 0);
}

/* A chunk with no entry is as the last one before it ended. */
static void read_in_range(method_info *info) {
    bit_reader *in = &info->in;
    in->at += info->call_count * info->tracked;
    uint64_t width = read_number(in, 3);
    uint64_t table = in->at;
    uint64_t count = (((uint64_t)info->range_length - 1) >> CHUNK_BITS) + 1;
    int64_t chunk = info->place >> CHUNK_BITS;
    uint64_t entry = 0;
    while (width && chunk >= 0 && !in->failed &&
           !(entry = read_entry(in, table, count, width, (uint64_t)chunk)))
        chunk--;
    if (!entry)
        return;
    in->at += entry - 1;
    read_set(info, true);
    bit_reader finals = *in;
    for (size_t i = 0; i < info->tracked; i++)
        in->at += info->is_live[i];
    for (size_t i = 0; i < info->tracked; i++) {
        if (!info->is_live[i])
            continue;
        info->is_live[i] = read_bits(&finals, 1);
        while (chunk == info->place >> CHUNK_BITS && read_bits(in, 1))
            info->is_live[i] ^=
                (int64_t)read_bits(in, CHUNK_BITS) > info->place % (1 << CHUNK_BITS);
    }
    in->failed |= finals.failed;
}

bool gc_info_find_live(span bytes, gc_point point, gc_slot_list *live) {
    method_info info = {.in = {bytes, 0, &live->budget, false}, .call = NOWHERE, .place = NOWHERE};
    live->count = 0;
    find_point(&info, point);
    /* A call with no record is one at which no tracked slot is live. */
    if (info.call == NOWHERE && info.place == NOWHERE && (info.range_count || point.is_interrupted))
        return false;
    read_slot_table(&info, live);
    info.is_live = must_alloc(info.tracked);
    uint64_t width = info.tracked && info.call_count && read_bits(&info.in, 1)
                         ? read_number(&info.in, 3) + 1
                         : 0;
    if (info.tracked && info.call != NOWHERE)
        read_at_call(&info, width);
    else if (info.tracked && info.place != NOWHERE)
        read_in_range(&info);
    size_t kept = 0;
    for (size_t i = 0; i < live->count; i++)
        if (i >= info.tracked || info.is_live[i])
            live->items[kept++] = live->items[i];
    live->count = info.in.failed ? 0 : kept;
    free(info.is_live);
    return !info.in.failed;
}
