#include "ipc/wire/block.h"

enum {
    BLOCK_COMPRESSED = 1,
    ACTIVITY_ID_SIZE = 16,

    HAS_METADATA_ID = 0x01,
    HAS_CAPTURE_THREAD = 0x02,
    HAS_THREAD = 0x04,
    HAS_STACK_ID = 0x08,
    HAS_ACTIVITY_ID = 0x10,
    HAS_RELATED_ACTIVITY_ID = 0x20,
    HAS_PAYLOAD_SIZE = 0x80,
};

bool block_open(block_reader *block, span bytes) {
    *block = (block_reader){.in = cursor_over(bytes)};
    size_t header_size = cursor_u16(&block->in);
    block->compressed = cursor_u16(&block->in) & BLOCK_COMPRESSED;
    if (header_size < 4)
        return false;
    cursor_take(&block->in, header_size - 4);
    return !block->in.failed;
}

static void read_compressed(cursor *in, block_record *record) {
    uint8_t flags = cursor_u8(in);
    if (flags & HAS_METADATA_ID)
        record->metadata_id = (uint32_t)cursor_varint(in);
    if (flags & HAS_CAPTURE_THREAD) {
        record->sequence += (uint32_t)cursor_varint(in);
        record->capture_thread = cursor_varint(in);
        cursor_varint(in); /* processor */
    }
    record->sequence += record->metadata_id != 0;
    if (flags & HAS_THREAD)
        record->thread = cursor_varint(in);
    if (flags & HAS_STACK_ID)
        record->stack_id = (uint32_t)cursor_varint(in);
    record->ticks += cursor_varint(in);
    if (flags & HAS_ACTIVITY_ID)
        cursor_take(in, ACTIVITY_ID_SIZE);
    if (flags & HAS_RELATED_ACTIVITY_ID)
        cursor_take(in, ACTIVITY_ID_SIZE);
    size_t size = flags & HAS_PAYLOAD_SIZE ? (size_t)cursor_varint(in) : record->payload.size;
    record->payload = cursor_take(in, size);
}

static void read_plain(cursor *in, block_record *record) {
    cursor_u32(in);                                     /* size of the record */
    record->metadata_id = cursor_u32(in) & 0x7fffffffU; /* the top bit says "sorted" */
    record->sequence = cursor_u32(in);
    record->thread = cursor_u64(in);
    record->capture_thread = cursor_u64(in);
    cursor_u32(in); /* processor */
    record->stack_id = cursor_u32(in);
    record->ticks = cursor_u64(in);
    cursor_take(in, (size_t)2 * ACTIVITY_ID_SIZE);
    record->payload = cursor_take(in, cursor_u32(in));
    size_t padding = -record->payload.size & 3;
    cursor_take(in, padding < in->left ? padding : in->left);
}

bool block_next(block_reader *block) {
    /* A local copy lets the compiler keep the cursor in registers. */
    cursor in = block->in;
    if (block->compressed)
        read_compressed(&in, &block->record);
    else
        read_plain(&in, &block->record);
    block->in = in;
    return !in.failed;
}
