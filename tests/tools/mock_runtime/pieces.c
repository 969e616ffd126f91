#include "pieces.h"

#include "capture/nettrace/heap_walk.h"
#include "ipc/wire/message.h"

#include <sys/socket.h>

enum {
    MESSAGE_SIZE_AT = 14,
    /* The magic, the serializer's name, and the Trace object. */
    STREAM_HEADER_BYTES = 102,
    /* Three tags, two versions, and the length of the name. */
    OBJECT_START_BYTES = 15,
    END_MARK = 1,
};

static bool read_more(int fd, piece *out, size_t count) {
    buffer_add_repeated(&out->bytes, 0, count);
    char *added = out->bytes.data + out->bytes.size - count;
    return count == 0 || recv(fd, added, count, MSG_WAITALL) == (ssize_t)count;
}

static bool read_first(int fd, piece *out, protocol_step step, size_t count) {
    buffer_truncate(&out->bytes, 0);
    *out = (piece){.step = step, .bytes = out->bytes};
    return read_more(fd, out, count);
}

static size_t number_at(const piece *part, size_t at, size_t width) {
    uint32_t number = 0;
    memcpy(&number, part->bytes.data + at, width);
    return number;
}

static bool holds(const piece *part, const void *bytes, size_t size) {
    return memmem(part->bytes.data, part->bytes.size, bytes, size) != NULL;
}

bool read_advertisement(int fd, piece *out) {
    return read_first(fd, out, STEP_ADVERTISE, IPC_ADVERTISE_SIZE);
}

static protocol_step step_of(ipc_command command) {
    switch (command) {
    case IPC_PROCESS_INFO:
    case IPC_PROCESS_INFO2:
        return STEP_INFO;
    case IPC_COLLECT_TRACING2:
    case IPC_COLLECT_TRACING3:
    case IPC_COLLECT_TRACING6:
        return STEP_START;
    case IPC_STOP_TRACING:
        return STEP_STOP;
    case IPC_RESUME_RUNTIME:
        return STEP_RESUME;
    case IPC_CREATE_DUMP:
    case IPC_CREATE_DUMP2:
    case IPC_CREATE_DUMP3:
        return STEP_DUMP;
    case IPC_ENABLE_PERF_MAP:
    case IPC_DISABLE_PERF_MAP:
        return STEP_PERFMAP;
    default:
        return STEP_NONE;
    }
}

bool read_message(int fd, piece *out) {
    if (!read_first(fd, out, STEP_NONE, IPC_HEADER_SIZE))
        return false;
    out->step = step_of(message_command(&out->bytes));
    out->size_at = MESSAGE_SIZE_AT;
    out->size_width = sizeof(uint16_t);
    size_t size = number_at(out, out->size_at, out->size_width);
    return size >= IPC_HEADER_SIZE && read_more(fd, out, size - IPC_HEADER_SIZE);
}

bool asks_for_walk(const piece *request) {
    const uint64_t keywords = HEAP_WALK_KEYWORDS;
    return request->step == STEP_START && holds(request, &keywords, sizeof keywords);
}

static protocol_step step_of_block(stream_place *place, const piece *block) {
    static const char rundown[] = "R\0u\0n\0d\0o\0w\0n";
    char initial = block->bytes.data[OBJECT_START_BYTES];
    if (initial == 'M') {
        place->is_in_rundown |= holds(block, rundown, sizeof rundown);
        return STEP_METADATA;
    }
    if (initial != 'E' || place->event_blocks++ == 0)
        return STEP_NONE;
    return place->is_in_rundown ? STEP_RUNDOWN : STEP_BLOCK;
}

static bool read_object(int fd, stream_place *place, piece *out) {
    const size_t width = sizeof(uint32_t);
    if (!read_first(fd, out, STEP_END, 1))
        return false;
    if (out->bytes.data[0] == END_MARK)
        return true;
    if (!read_more(fd, out, OBJECT_START_BYTES - 1) ||
        !read_more(fd, out, number_at(out, OBJECT_START_BYTES - width, width) + 1 + width))
        return false;
    out->size_at = out->bytes.size - width;
    out->size_width = width;
    size_t padding = -(place->offset + out->bytes.size) & 3;
    if (!read_more(fd, out, padding + number_at(out, out->size_at, width) + 1))
        return false;
    out->step = step_of_block(place, out);
    return true;
}

bool read_stream_piece(int fd, stream_place *place, piece *out) {
    bool is_whole = place->offset ? read_object(fd, place, out)
                                  : read_first(fd, out, STEP_HEADER, STREAM_HEADER_BYTES);
    place->offset += out->bytes.size;
    return is_whole;
}
