#include "memory/image/image.h"

#include "base/memory.h"
#include "base/sorted.h"

#include <stdlib.h>

#define MAX_COPIED_BYTES (512U << 20)

typedef struct {
    bool was_asked;
    span bytes;
} mapped_file;

struct image {
    image_source source;
    image_segment recent;
    mapped_file *files; /* by mapping */
    struct {
        void **items;
        size_t count, capacity;
    } copies;
    size_t copied_bytes;
};

/* Joins neighbours, and drops what is empty or overlaps. */
static size_t tidy_segments(image_segment *segments, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        image_segment next = segments[i];
        image_segment *last = kept ? &segments[kept - 1] : NULL;
        uint64_t end = last ? last->address + last->bytes.size : 0;
        if (!next.bytes.size || next.address < end || next.bytes.size > UINT64_MAX - next.address)
            continue;
        if (last && next.address == end && next.bytes.data == last->bytes.data + last->bytes.size)
            last->bytes.size += next.bytes.size;
        else
            segments[kept++] = next;
    }
    return kept;
}

image *image_new(image_source source) {
    image *space = must_alloc(sizeof *space);
    sorted_sort(source.segments, source.segment_count, sizeof(image_segment));
    sorted_sort(source.facts.mappings, source.facts.mapping_count, sizeof(image_mapping));
    source.segment_count = tidy_segments(source.segments, source.segment_count);
    space->source = source;
    space->files = must_alloc(source.facts.mapping_count * sizeof(mapped_file));
    return space;
}

const image_facts *image_get_facts(const image *space) {
    return &space->source.facts;
}

void image_free(image *space) {
    if (!space)
        return;
    if (space->source.close)
        space->source.close(space->source.context);
    for (size_t i = 0; i < space->copies.count; i++)
        free(space->copies.items[i]);
    free(space->copies.items);
    free(space->source.segments);
    free(space->source.facts.threads);
    free(space->source.facts.mappings);
    free(space->files);
    free(space);
}

void image_refresh(image *space) {
    if (space->source.refresh)
        space->source.refresh(space->source.context);
}

const image_mapping *image_mapping_at(const image *space, uint64_t address) {
    const image_facts *facts = &space->source.facts;
    size_t below =
        sorted_count_up_to(facts->mappings, facts->mapping_count, sizeof(image_mapping), address);
    return below && address < facts->mappings[below - 1].end ? &facts->mappings[below - 1] : NULL;
}

static span rest_of(image_segment segment, uint64_t address) {
    uint64_t skipped = address - segment.address;
    return skipped < segment.bytes.size
               ? (span){segment.bytes.data + skipped, segment.bytes.size - skipped}
               : (span){0};
}

static size_t segments_up_to(const image *space, uint64_t address) {
    return sorted_count_up_to(space->source.segments, space->source.segment_count,
                              sizeof(image_segment), address);
}

uint64_t image_next_present(const image *space, uint64_t address) {
    if (space->source.read_page)
        return address;
    size_t below = segments_up_to(space, address);
    if (below && rest_of(space->source.segments[below - 1], address).size)
        return address;
    return below < space->source.segment_count ? space->source.segments[below].address : UINT64_MAX;
}

static span read_from_file(image *space, uint64_t address) {
    const image_mapping *mapping = image_mapping_at(space, address);
    if (!mapping || !space->source.read_mapping)
        return (span){0};
    mapped_file *file = &space->files[mapping - space->source.facts.mappings];
    if (!file->was_asked) {
        file->was_asked = true;
        file->bytes = space->source.read_mapping(space->source.context, space, mapping);
    }
    span bytes = rest_of((image_segment){mapping->start, file->bytes}, address);
    uint64_t absent = image_next_present(space, address) - address;
    return (span){bytes.data, bytes.size < absent ? bytes.size : absent};
}

span image_at(image *space, uint64_t address) {
    span bytes = rest_of(space->recent, address);
    if (bytes.size)
        return bytes;
    size_t below = segments_up_to(space, address);
    if (below)
        space->recent = space->source.segments[below - 1];
    bytes = rest_of(space->recent, address);
    if (space->source.read_page)
        return space->source.read_page(space->source.context, address);
    return bytes.size ? bytes : read_from_file(space, address);
}

size_t image_read_some(image *space, uint64_t address, void *out, size_t size) {
    size_t done = 0;
    for (span piece; done < size && (piece = image_at(space, address + done)).size;) {
        size_t count = piece.size < size - done ? piece.size : size - done;
        memcpy((uint8_t *)out + done, piece.data, count);
        done += count;
    }
    return done;
}

bool image_read(image *space, uint64_t address, void *out, size_t size) {
    if (image_read_some(space, address, out, size) == size)
        return true;
    memset(out, 0, size);
    return false;
}

static bool holds(image *space, uint64_t address, size_t size) {
    size_t done = 0;
    for (size_t more = 1; more && done < size; done += more)
        more = image_at(space, address + done).size;
    return done >= size;
}

span image_view(image *space, uint64_t address, size_t size) {
    span piece = image_at(space, address);
    if (piece.size >= size)
        return (span){piece.data, size};
    if (size > MAX_COPIED_BYTES - space->copied_bytes || !holds(space, address, size))
        return (span){0};
    void *copy = *(void **)ARRAY_PUSH(&space->copies) = must_alloc(size);
    space->copied_bytes += size;
    image_read(space, address, copy, size);
    return (span){copy, size};
}
