#include "memory/native/glibc_malloc.h"

#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"

#include <stddef.h>
#include <stdlib.h>

#define HEAP_SPAN (UINT64_C(64) << 20) /* a heap's greatest size, and its alignment */
#define LARGEST_ARENA (UINT64_C(1) << 44)

enum {
    PAGE = 4096,
    SEARCHED_BYTES = 64 << 10,
    BIN_COUNT = 127, /* the last is always empty */
    FAST_BIN_COUNT = 10,
    CHUNK_HEADER = 16,
    SMALLEST_CHUNK = 32,
    CHUNK_FLAGS = 7,
    CHUNK_IS_MAPPED = 2,
    ARENA_FLAGS_AT = 4,
    ARENA_IS_SCATTERED = 2,
    LARGEST_HEAP_HEADER = 64,
    LEAST_MAIN_ARENA = 128 << 10,
    ATTEMPTS = 3,
};

/* struct malloc_state from `top` on, which all releases share. */
typedef struct {
    uint64_t top, last_remainder;
    struct {
        uint64_t first, last;
    } bins[BIN_COUNT];
    uint32_t bin_map[4];
    uint64_t next, next_free;
    uint64_t counts[2]; /* attached_threads, if the release has it, and system_mem */
} arena_state;

typedef struct {
    uint64_t top_at;
    bool has_fast_bins; /* right before `top` */
} arena_layout;

/* Since 2.27; before it; and with nothing but the lock and the flags before `top`. */
static const arena_layout layouts[] = {{96, true}, {88, true}, {8, false}};

typedef struct {
    uint64_t previous_size, size, next, previous;
} chunk_header;

typedef struct {
    uint64_t arena, previous, size;
} heap_header;

typedef struct {
    malloc_reader *reader;
    arena_layout layout;
    struct {
        uint64_t *items;
        size_t count, capacity;
    } arenas;                /* the main one first */
    extent_list heaps, free; /* of the arena that is being read */
} arena_walk;

static bool take_step(malloc_reader *reader) {
    if (reader->is_cancelled && *reader->is_cancelled)
        reader->steps_left = 0;
    if (!reader->steps_left)
        return false;
    reader->steps_left--;
    return true;
}

static uint64_t held_in(const malloc_reader *reader, extent range) {
    return reader->meter.held(reader->meter.context, range.start, range.end);
}

static uint64_t heap_of(uint64_t address) {
    return address - address % HEAP_SPAN;
}

static uint64_t size_of(const chunk_header *chunk) {
    return chunk->size & ~(uint64_t)CHUNK_FLAGS;
}

/* A bin poses as a chunk whose two links are the bin's own two words. */
static uint64_t bin_address(uint64_t top_address, size_t bin) {
    return top_address + offsetof(arena_state, bins) + bin * 16 - CHUNK_HEADER;
}

/* Arenas form a ring, and each but the main one lies at the start of a heap that points to it. */
static bool follow_ring(arena_walk *walk, uint64_t main_arena) {
    image *space = walk->reader->space;
    walk->arenas.count = 0;
    for (uint64_t arena = main_arena;
         walk->arenas.count < MALLOC_MAX_ARENAS && take_step(walk->reader);) {
        *(uint64_t *)ARRAY_PUSH(&walk->arenas) = arena;
        arena = image_u64(space, arena + walk->layout.top_at + offsetof(arena_state, next));
        if (arena == main_arena)
            return true;
        if (!arena || arena % HEAP_SPAN > LARGEST_HEAP_HEADER ||
            image_u64(space, heap_of(arena)) != arena)
            return false;
    }
    return false;
}

/* The main arena is in the library's data. Its last bin is empty, and so points to itself. */
static bool find_arenas(arena_walk *walk, const image_mapping *data) {
    uint64_t size = data->end > data->start ? data->end - data->start : 0;
    uint64_t start = data->end - (size < SEARCHED_BYTES ? size : SEARCHED_BYTES);
    uint64_t words[PAGE / 8];
    for (uint64_t page = start; page - start < data->end - start; page += PAGE) {
        image_read(walk->reader->space, page, words, sizeof words);
        for (size_t i = 0; i < ARRAY_LEN(words); i++) {
            if (words[i] != page + i * 8 - CHUNK_HEADER)
                continue;
            uint64_t top_address = words[i] - bin_address(0, BIN_COUNT - 1);
            for (size_t n = 0; n < ARRAY_LEN(layouts); n++) {
                walk->layout = layouts[n];
                if (follow_ring(walk, top_address - layouts[n].top_at))
                    return true;
            }
        }
    }
    return false;
}

/* attached_threads came with 2.23, and some distributions gave it to older releases. */
static uint64_t main_arena_size(const arena_state *state) {
    return state->counts[0] >= LEAST_MAIN_ARENA ? state->counts[0] : state->counts[1];
}

/* The main arena is one stretch that ends with its top chunk, unless brk has failed it. */
static bool find_main_heap(arena_walk *walk, const arena_state *state, uint64_t top_end) {
    uint64_t size = main_arena_size(state);
    uint32_t flags = image_u32(walk->reader->space, walk->arenas.items[0] + ARENA_FLAGS_AT);
    if (flags & ARENA_IS_SCATTERED || size > top_end || size > LARGEST_ARENA)
        return false;
    *(extent *)ARRAY_PUSH(&walk->heaps) = (extent){top_end - size, top_end};
    return true;
}

/* The top chunk is in the newest heap, and the arena itself in the oldest. */
static bool find_heaps(arena_walk *walk, uint64_t arena, uint64_t top) {
    heap_header header;
    for (uint64_t heap = heap_of(top);
         walk->heaps.count < MALLOC_MAX_HEAPS && take_step(walk->reader); heap = header.previous) {
        if (heap % HEAP_SPAN || heap > UINT64_MAX - HEAP_SPAN ||
            !image_read(walk->reader->space, heap, &header, sizeof header) ||
            header.arena != arena || header.size > HEAP_SPAN)
            break;
        *(extent *)ARRAY_PUSH(&walk->heaps) = (extent){heap, heap + header.size};
        if (heap == heap_of(arena)) {
            SORTED_SORT(&walk->heaps);
            return true;
        }
    }
    walk->heaps.count = 0;
    return false;
}

/* How much of its heap lies from `address` on; 0 if it is in none of this arena's. */
static uint64_t room_at(const arena_walk *walk, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(&walk->heaps, address);
    uint64_t end = below ? walk->heaps.items[below - 1].end : 0;
    return end > address ? end - address : 0;
}

static bool read_chunk(const arena_walk *walk, uint64_t address, chunk_header *chunk) {
    uint64_t room = room_at(walk, address);
    return address % 16 == 0 && room >= SMALLEST_CHUNK && take_step(walk->reader) &&
           image_read(walk->reader->space, address, chunk, sizeof *chunk) &&
           size_of(chunk) >= SMALLEST_CHUNK && size_of(chunk) % 16 == 0 && size_of(chunk) <= room;
}

static void add_free(arena_walk *walk, uint64_t address, const chunk_header *chunk) {
    *(extent *)ARRAY_PUSH(&walk->free) = (extent){address, address + size_of(chunk)};
}

/* Each chunk must point back to the one before it, which also rules out a cycle. Chunks come and go
 * at both ends of a bin, so the first link is let off. */
static bool walk_bin(arena_walk *walk, uint64_t bin, uint64_t first) {
    chunk_header chunk;
    for (uint64_t at = first, before = bin; at != bin; before = at, at = chunk.next) {
        if (!read_chunk(walk, at, &chunk) ||
            (before != bin && (chunk.previous != before || at == first)))
            return false;
        add_free(walk, at, &chunk);
    }
    return true;
}

/* Since 2.32 a link is mixed with its own address. Only one reading of it leads into the heap. */
static bool walk_fast_bin(arena_walk *walk, size_t bin, uint64_t first) {
    chunk_header chunk;
    uint64_t remembered = 0;
    for (uint64_t at = first, count = 1; at; count++) {
        if (at == remembered || !read_chunk(walk, at, &chunk) ||
            size_of(&chunk) != SMALLEST_CHUNK + bin * 16)
            return false;
        add_free(walk, at, &chunk);
        remembered = count & (count - 1) ? remembered : at;
        uint64_t unmixed = chunk.next ^ ((at + CHUNK_HEADER) >> 12);
        at = !unmixed || (chunk.next && unmixed % 16 == 0 && room_at(walk, unmixed)) ? unmixed
                                                                                     : chunk.next;
    }
    return true;
}

/* A list that changes under the walk is walked again from its start. */
static bool walk_list(arena_walk *walk, uint64_t top_address, size_t bin, bool is_fast) {
    uint64_t head = is_fast ? top_address - (FAST_BIN_COUNT - bin) * 8
                            : bin_address(top_address, bin) + CHUNK_HEADER;
    size_t count = walk->free.count;
    for (int attempt = 0; attempt < ATTEMPTS && walk->reader->steps_left; attempt++) {
        uint64_t first = 0;
        walk->free.count = count;
        if (image_read(walk->reader->space, head, &first, sizeof first) &&
            (is_fast ? walk_fast_bin(walk, bin, first)
                     : walk_bin(walk, head - CHUNK_HEADER, first)))
            return true;
    }
    return false;
}

static bool walk_lists(arena_walk *walk, uint64_t top_address, const arena_state *state) {
    bool is_whole = true;
    uint64_t fast_bins[FAST_BIN_COUNT] = {0};
    /* The large chunks first, since they count most if the steps run out. */
    for (size_t bin = BIN_COUNT; bin--;)
        if (state->bins[bin].first != bin_address(top_address, bin))
            is_whole &= walk_list(walk, top_address, bin, false);
    if (walk->layout.has_fast_bins)
        is_whole &= image_read(walk->reader->space, top_address - sizeof fast_bins, fast_bins,
                               sizeof fast_bins);
    for (size_t bin = 0; bin < FAST_BIN_COUNT; bin++)
        if (fast_bins[bin])
            is_whole &= walk_list(walk, top_address, bin, true);
    return is_whole;
}

/* Fills the walk's two lists, unless the arena's heaps cannot be told. */
static malloc_outcome read_arena(arena_walk *walk, size_t index) {
    image *space = walk->reader->space;
    uint64_t arena = walk->arenas.items[index];
    uint64_t top_address = arena + walk->layout.top_at;
    arena_state state;
    arena_state after;
    chunk_header top;
    walk->heaps.count = walk->free.count = 0;
    if (!image_read(space, top_address, &state, sizeof state) ||
        !image_read(space, state.top, &top, CHUNK_HEADER))
        return MALLOC_BROKEN;
    /* malloc keeps the top chunk's end on a page boundary. */
    uint64_t top_end = state.top + size_of(&top);
    if (top_end <= state.top || top_end % PAGE ||
        !(index ? find_heaps(walk, arena, state.top) : find_main_heap(walk, &state, top_end)) ||
        room_at(walk, state.top) != size_of(&top)) {
        walk->heaps.count = 0;
        return MALLOC_BROKEN;
    }
    add_free(walk, state.top, &top);
    if (!walk_lists(walk, top_address, &state))
        return MALLOC_BROKEN;
    bool is_locked = image_u32(space, arena);
    image_read(space, top_address, &after, sizeof after);
    return is_locked || memcmp(&state, &after, sizeof state) != 0 ? MALLOC_CHANGING : MALLOC_READ;
}

/* A chunk that moved or merged during the walk may have been met twice. False if one was. */
static bool add_arena(arena_walk *walk, malloc_arenas *all) {
    bool is_disjoint = true;
    uint64_t reached = 0;
    SORTED_SORT(&walk->free);
    for (size_t i = 0; i < walk->free.count; i++) {
        extent chunk = walk->free.items[i];
        is_disjoint &= chunk.start >= reached;
        if (chunk.end <= reached)
            continue;
        chunk.start = chunk.start > reached ? chunk.start : reached;
        reached = chunk.end;
        all->free += chunk.end - chunk.start;
        all->kept += held_in(walk->reader, chunk);
    }
    for (size_t i = 0; i < walk->heaps.count; i++) {
        extent heap = *(extent *)ARRAY_PUSH(&all->heaps) = walk->heaps.items[i];
        all->size += heap.end - heap.start;
        all->held += held_in(walk->reader, heap);
    }
    return is_disjoint;
}

static void read_arenas(arena_walk *walk, malloc_arenas *all) {
    all->outcome = MALLOC_READ;
    all->arena_count = walk->arenas.count;
    for (size_t i = 0; i < walk->arenas.count; i++) {
        malloc_outcome outcome = read_arena(walk, i);
        /* Its lists have had their retries, but not its top chunk. */
        for (int attempt = 1; attempt < ATTEMPTS && !walk->heaps.count; attempt++)
            outcome = read_arena(walk, i);
        if (!add_arena(walk, all) && outcome == MALLOC_READ)
            outcome = MALLOC_CHANGING;
        all->outcome = outcome > all->outcome ? outcome : all->outcome;
    }
    if (all->outcome == MALLOC_BROKEN && !walk->reader->steps_left)
        all->outcome = MALLOC_OVER_LIMIT;
    SORTED_SORT(&all->heaps);
}

static const char *allocator_in(const char *file) {
    static const char *const known[][2] = {{"ld-musl-", "musl"},
                                           {"libjemalloc", "jemalloc"},
                                           {"libtcmalloc", "tcmalloc"},
                                           {"libmimalloc", "mimalloc"}};
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (text_starts_with(file, known[i][0]))
            return known[i][1];
    return NULL;
}

malloc_arenas malloc_read_arenas(malloc_reader *reader) {
    const image_facts *facts = image_get_facts(reader->space);
    malloc_arenas all = {.outcome = MALLOC_NO_GLIBC};
    arena_walk walk = {.reader = reader};
    for (size_t i = 0; i < facts->mapping_count; i++) {
        const image_mapping *mapping = &facts->mappings[i];
        const char *file = text_basename(mapping->path);
        if (!all.other_allocator)
            all.other_allocator = allocator_in(file);
        /* A library's data is the last of its mappings. */
        if (all.outcome < MALLOC_NOT_FOUND ||
            !(text_starts_with(file, "libc.so.6") || text_starts_with(file, "libc-2.")) ||
            (i + 1 < facts->mapping_count && strcmp(mapping[1].path, mapping->path) == 0))
            continue;
        all.outcome = MALLOC_NOT_FOUND;
        if (take_step(reader) && find_arenas(&walk, mapping))
            read_arenas(&walk, &all);
    }
    free(walk.arenas.items);
    free(walk.heaps.items);
    free(walk.free.items);
    return all;
}

/* No list holds these blocks, and the kernel merges their mappings. Each starts a page with a
 * header that has been written, so only pages that are held need a look. */
bool malloc_find_mapped(malloc_reader *reader, extent stretch, extent_list *blocks) {
    for (uint64_t at = stretch.start; at < stretch.end && stretch.end - at >= PAGE;) {
        chunk_header chunk = {0};
        if (!take_step(reader))
            return false;
        if (held_in(reader, (extent){at, at + CHUNK_HEADER}))
            image_read(reader->space, at, &chunk, CHUNK_HEADER);
        /* The size is that of the mapping, with or without the header. */
        uint64_t size = size_of(&chunk) + (size_of(&chunk) % PAGE ? CHUNK_HEADER : 0);
        bool is_block = !chunk.previous_size && (chunk.size & CHUNK_FLAGS) == CHUNK_IS_MAPPED &&
                        size && size % PAGE == 0 && size <= stretch.end - at;
        if (is_block)
            *(extent *)ARRAY_PUSH(blocks) = (extent){at, at + size};
        at += is_block ? size : PAGE;
    }
    return true;
}
