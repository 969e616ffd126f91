#include "mutator.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "counters/recording/envelope.h"
#include "counters/recording/fields.h"
#include "ipc/wire/block.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    PREAMBLE_AND_HEADER = 102,
    OBJECT_TAGS = 11,
    TAG_BEGIN_OBJECT = 5,
    TAG_END_OBJECT = 6,
    MOST_GROWTH = 256,
};

/* A record, or all of a block that has none. */
typedef struct {
    span opening; /* its block's, up to the size */
    bool is_record;
    block_record record;
} piece;

typedef struct {
    piece *items;
    size_t count, capacity;
} piece_list;

/* Leaves `in` at the first thing that is no whole block. */
static void take_pieces(cursor *in, piece_list *pieces) {
    const uint8_t *start = in->at;
    cursor_take(in, PREAMBLE_AND_HEADER);
    for (cursor next = *in; next.left && *next.at == TAG_BEGIN_OBJECT; *in = next) {
        cursor_take(&next, OBJECT_TAGS);
        span name = cursor_take(&next, cursor_u32(&next));
        cursor_u8(&next);
        span opening = {in->at, (size_t)(next.at - in->at)};
        size_t size = cursor_u32(&next);
        cursor_take(&next, (size_t)(start - next.at) & 3);
        span body = cursor_take(&next, size);
        if (cursor_u8(&next) != TAG_END_OBJECT || !name.size)
            return;
        block_reader block;
        if ((name.data[0] != 'E' && name.data[0] != 'M') || !block_open(&block, body)) {
            *(piece *)ARRAY_PUSH(pieces) = (piece){opening, false, {.payload = body}};
            continue;
        }
        for (block_record record; block_read(&block, &record, 1);)
            *(piece *)ARRAY_PUSH(pieces) = (piece){opening, true, record};
    }
}

static void add_varint(buffer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(out, (char)(value | 0x80));
    buffer_add_char(out, (char)value);
}

static void add_record(buffer *out, const block_record *record, const block_record *last) {
    const uint8_t all_but_activities = 0x8f;
    uint32_t gap = record->sequence - last->sequence - (record->metadata_id != 0);
    uint64_t fields[] = {record->metadata_id,
                         gap,
                         record->capture_thread,
                         0,
                         record->thread,
                         record->stack_id,
                         record->ticks - last->ticks,
                         record->payload.size};
    buffer_add_char(out, (char)all_but_activities);
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        add_varint(out, fields[i]);
    buffer_add(out, record->payload.data, record->payload.size);
}

/* Returns the first piece that belongs to another block. */
static const piece *add_block(buffer *out, const piece *first, const piece *end) {
    const uint32_t short_compressed_header = 0x10004;
    const piece *next = first;
    buffer body = {0};
    if (first->is_record)
        buffer_add_u32(&body, short_compressed_header);
    else
        buffer_add(&body, first->record.payload.data, next++->record.payload.size);
    for (; first->is_record && next < end && next->opening.data == first->opening.data; next++)
        add_record(&body, &next->record, next == first ? &(block_record){0} : &next[-1].record);
    buffer_add(out, first->opening.data, first->opening.size);
    buffer_add_u32(out, (uint32_t)body.size);
    buffer_add_repeated(out, 0, -out->size & 3);
    buffer_add(out, body.data, body.size);
    buffer_add_char(out, TAG_END_OBJECT);
    buffer_free(&body);
    return next;
}

static double extreme_number(unsigned *seed) {
    static const double numbers[] = {0,      DBL_TRUE_MIN, 1e-300,  1e-9,     0.5,    1e6,
                                     0x1p31, 0x1p32,       1e12,    1e18,     0x1p63, FLT_MAX,
                                     1e39,   1e300,        DBL_MAX, INFINITY, NAN};
    return numbers[(size_t)rand_r(seed) % ARRAY_LEN(numbers)] * (rand_r(seed) % 4 ? 1 : -1);
}

/* The caller frees what it returns, which the pieces borrow. */
static uint8_t *change(piece_list *pieces, unsigned *seed) {
    size_t place = (size_t)rand_r(seed) % pieces->count;
    piece other = pieces->items[(size_t)rand_r(seed) % pieces->count];
    piece *chosen = &pieces->items[place];
    size_t after = (pieces->count - place - 1) * sizeof *chosen;
    span old = chosen->record.payload;
    uint8_t *payload = NULL;
    double number = extreme_number(seed);
    switch (rand_r(seed) % 8) {
    case 0:
        memmove(chosen, chosen + 1, after);
        pieces->count--;
        break;
    case 1:
        ARRAY_PUSH(pieces);
        memmove(pieces->items + place + 1, pieces->items + place, after + sizeof other);
        pieces->items[place] = other;
        break;
    case 2:
        LLVMFuzzerMutate((uint8_t *)&chosen->record.ticks, sizeof(uint64_t), sizeof(uint64_t));
        break;
    case 3:
        payload = memcpy(must_alloc(old.size + sizeof number), old.data, old.size);
        memcpy(payload + (size_t)rand_r(seed) % (old.size + 1) / 2 * 2, &number, sizeof number);
        chosen->record.payload.data = payload;
        break;
    default:
        payload = memcpy(must_alloc(old.size + MOST_GROWTH), old.data, old.size);
        chosen->record.payload =
            (span){payload, LLVMFuzzerMutate(payload, old.size, old.size + MOST_GROWTH)};
    }
    return payload;
}

size_t mutate_nettrace(uint8_t *data, size_t size, size_t most, unsigned seed) {
    cursor in = cursor_over((span){data, size});
    piece_list pieces = {0};
    take_pieces(&in, &pieces);
    if (!pieces.count)
        return 0;
    uint8_t *payload = change(&pieces, &seed);
    buffer out = {0};
    buffer_add(&out, data, PREAMBLE_AND_HEADER);
    for (const piece *next = pieces.items; next < pieces.items + pieces.count;)
        next = add_block(&out, next, pieces.items + pieces.count);
    buffer_add(&out, in.at, in.left);
    size = out.size <= most ? out.size : 0;
    memcpy(data, out.data, size);
    buffer_free(&out);
    free(payload);
    free(pieces.items);
    return size;
}

/* A checksum is not one, nor are the first values of a list, which say what it is and when. */
static bool is_figure(uint8_t first, size_t place_in_list) {
    return place_in_list >= 3 && (first < 0x80 || first >= 0xe0 || first == 0xc0 ||
                                  (first >= 0xca && first <= 0xd3 && first != 0xce));
}

size_t mutate_msgpack(uint8_t *data, size_t size, size_t most, unsigned seed) {
    buffer out = {0};
    msgpack_packer packer = packer_into(&out);
    cursor in = cursor_over((span){data, size});
    int rarity = 1 + (int)(size >> rand_r(&seed) % 7);
    size_t length = 0;
    for (size_t place = 0; in.left; place++) {
        bool is_list = (*in.at & 0xf0) == 0x90 || *in.at == 0xdc;
        if (is_list)
            length = *in.at == 0xdc ? 3 : 1;
        else if (envelope_measure((span){in.at, in.left}, &length) != ENVELOPE_WHOLE)
            length = in.left;
        bool changes = is_figure(*in.at, place) && rand_r(&seed) % rarity == 0;
        span old = cursor_take(&in, length);
        if (!changes)
            buffer_add(&out, old.data, old.size);
        else if (rand_r(&seed) % 2)
            msgpack_pack_double(&packer, extreme_number(&seed));
        else
            msgpack_pack_int64(&packer, (INT64_MAX >> rand_r(&seed) % 63) * (seed % 4 ? 1 : -1));
        place = is_list ? SIZE_MAX : place;
    }
    size = out.size <= most ? out.size : 0;
    memcpy(data, buffer_text(&out), size);
    buffer_free(&out);
    return size;
}
