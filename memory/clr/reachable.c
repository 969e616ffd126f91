#include "memory/clr/reachable.h"

#include "base/big_array.h"
#include "base/bits.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "memory/clr/references.h"

#include <stdlib.h>

#define NO_PLACE UINT64_MAX

enum {
    LONGEST_GAP = 64 << 10,
    MOST_STACKED = 1 << 20,
    SEARCHED_WORDS = 64,
    LEAST_WORDS = 1 << 15,
    MOST_WAITING = 32,
    RECENT_TYPES = 256,
    RECENT_RUNS = 8192,
    READ_AHEAD_BYTES = 2048,
    /* The items of a large array may lie anywhere, so the first few sweeps take them in order. */
    LARGE_ARRAY_BYTES = 1 << 20,
    MOST_SWEEPS_FOR_ORDER = 8,
    /* Each word of the heap has a place in two bitmaps. An object has at least three words, so the
     * second bitmap has three marks for it. */
    MARK_REACHED = 0,
    MARK_HAS_LINKS = 1,
    MARK_UNSCANNED = 2,
};

typedef struct {
    uint64_t starts, marks;
    uint32_t reached_before;
} map_word;

/* Objects that begin close together. Large arrays and gaps then take no room in the bitmaps. */
typedef struct {
    uint64_t first, last; /* addresses of objects */
    uint64_t place;       /* of the first */
    span bytes;           /* from the first on, as far as they lie together */
} object_run;

typedef struct {
    uint64_t native, object;
} loader_allocator;

typedef struct {
    bool was_seen, is_allocator, has_keeper;
    uint64_t keeper;
} type_notes;

typedef struct {
    uint64_t handle;
    const clr_type *type;
    uint64_t reference_words;
} recent_type;

typedef struct clr_object_map {
    clr_runtime *clr;
    struct {
        object_run *items;
        size_t count, capacity;
    } runs;
    const object_run *recent_runs[RECENT_RUNS]; /* by megabyte of address */
    map_word *words;
    size_t word_count, word_capacity;
    recent_type recent_types[RECENT_TYPES];
    type_notes *notes; /* by the type's number */
    size_t note_capacity;
    struct {
        loader_allocator *items;
        size_t count, capacity;
    } allocators;

    uint64_t *stack;
    size_t stacked;
    size_t room, sweeps;            /* `room` is the stack's, or 0 to leave objects to a sweep */
    uint64_t waiting[MOST_WAITING]; /* targets whose words are being fetched; 0 for none */
    bool has_overflowed;
    uint64_t all_objects, walked_bytes;
    atomic_int *percent;
    int most_percent;
} object_map;

static inline uint64_t place_in(const object_run *run, uint64_t address) {
    return run->place + (address - run->first) / 8;
}

static type_notes *notes_of(object_map *map, const clr_type *type) {
    if (type->number >= map->note_capacity)
        map->notes =
            array_reserve(map->notes, &map->note_capacity, type->number + 1, sizeof(type_notes));
    return &map->notes[type->number];
}

static __attribute__((noinline)) void note_allocator(object_map *map, clr_object object) {
    type_notes *notes = notes_of(map, object.type);
    if (!notes->was_seen) {
        const char *name = clr_type_name(map->clr, object.type);
        notes->was_seen = true;
        notes->is_allocator = name && strcmp(name, "System.Reflection.LoaderAllocator") == 0;
    }
    if (!notes->is_allocator)
        return;
    clr_object scout = clr_field_object(map->clr, object, "m_scout");
    uint64_t native = (uint64_t)clr_field_integer(map->clr, scout, "m_nativeLoaderAllocator", 0);
    if (native)
        *(loader_allocator *)ARRAY_PUSH(&map->allocators) =
            (loader_allocator){native, object.address};
}

static void add_words(object_map *map, size_t count) {
    if (count > map->word_capacity) {
        map->word_capacity = 2 * count + LEAST_WORDS;
        map->words = big_array_resize(map->clr->array_folder, map->words, map->word_capacity,
                                      sizeof(map_word));
    }
    while (map->word_count < count)
        map->words[map->word_count++] = (map_word){0};
}

/* The walk is the first third of the work, and a large dump is nearly all heap. */
static void report_walk(const object_map *map) {
    uint64_t size = image_get_facts(map->clr->space)->size;
    if (map->walked_bytes < size)
        *map->percent = (int)((uint64_t)map->most_percent * map->walked_bytes / (3 * size));
}

static bool note_start(void *context, clr_object object, uint64_t size) {
    object_map *map = context;
    map->walked_bytes += size;
    if (object.type->kind == TYPE_FREE)
        return true;
    if (!map->runs.count ||
        object.address - map->runs.items[map->runs.count - 1].last > LONGEST_GAP)
        *BIG_ARRAY_PUSH(map->clr->array_folder, &map->runs) =
            (object_run){.first = object.address, .place = 64 * map->word_count};
    object_run *run = &map->runs.items[map->runs.count - 1];
    uint64_t place = place_in(run, object.address);
    run->last = object.address;
    if (place + MARK_UNSCANNED >= 64 * map->word_count)
        add_words(map, (place + MARK_UNSCANNED) / 64 + 1);
    map->words[place / 64].starts |= 1ULL << place % 64;
    if (!(++map->all_objects & 0xffff) && map->percent)
        report_walk(map);
    uint32_t number = object.type->number;
    if (number >= map->note_capacity || !map->notes[number].was_seen ||
        map->notes[number].is_allocator)
        note_allocator(map, object);
    return true;
}

static const object_run *find_run(const object_map *map, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(&map->runs, address);
    return below && address <= map->runs.items[below - 1].last ? &map->runs.items[below - 1] : NULL;
}

/* NULL if the address lies in none. */
static inline const object_run *run_at(object_map *map, uint64_t address) {
    const object_run **recent = &map->recent_runs[(address >> 20) % RECENT_RUNS];
    if (!*recent || address < (*recent)->first || address > (*recent)->last)
        *recent = find_run(map, address);
    return *recent;
}

typedef struct {
    clr_object object;
    uint64_t size;
    uint64_t reference_words; /* 0 unless its run's bytes hold all of it */
} object_view;

/* For an address at which the walk found an object. */
static inline __attribute__((always_inline)) object_view
view_object(object_map *map, const object_run *run, uint64_t address) {
    uint64_t offset = address - run->first;
    /* Objects are mostly visited in or against the order of their addresses, and the processor's
     * own reading ahead stops at each page. */
    if (offset >= READ_AHEAD_BYTES && offset + READ_AHEAD_BYTES < run->bytes.size) {
        __builtin_prefetch(run->bytes.data + offset - READ_AHEAD_BYTES);
        __builtin_prefetch(run->bytes.data + offset + READ_AHEAD_BYTES);
    }
    bool is_there = offset + 16 <= run->bytes.size;
    uint64_t handle = ~7ULL & (is_there ? clr_word_at(run->bytes.data + offset)
                                        : image_u64(map->clr->space, address));
    uint32_t length = is_there ? (uint32_t)clr_word_at(run->bytes.data + offset + 8)
                               : image_u32(map->clr->space, address + 8);
    recent_type *recent = &map->recent_types[handle / 8 % RECENT_TYPES];
    if (recent->handle != handle) {
        const clr_type *type = clr_type_at(map->clr, handle);
        *recent = (recent_type){handle, type, type ? clr_reference_words(type) : 0};
    }
    uint64_t size = recent->type ? clr_size_of(recent->type, length) : 0;
    return (object_view){{address, recent->type},
                         size,
                         offset + size <= run->bytes.size ? recent->reference_words : 0};
}

/* NO_PLACE unless an object begins there. */
static inline uint64_t place_of(object_map *map, uint64_t address) {
    const object_run *run = run_at(map, address);
    if (!run)
        return NO_PLACE;
    uint64_t place = place_in(run, address);
    return !(address & 7) && map->words[place / 64].starts >> place % 64 & 1 ? place : NO_PLACE;
}

static inline bool has_mark(const object_map *map, uint64_t place) {
    return map->words[place / 64].marks >> place % 64 & 1;
}

static inline void flip_mark(object_map *map, uint64_t place) {
    map->words[place / 64].marks ^= 1ULL << place % 64;
}

/* 0 if the address lies in none. */
static uint64_t object_around(object_map *map, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(&map->runs, address);
    if (!below)
        return 0;
    const object_run *run = &map->runs.items[below - 1];
    uint64_t place = run->place + ((address < run->last ? address : run->last) - run->first) / 8;
    uint64_t word = place / 64;
    uint64_t starts = map->words[word].starts & (UINT64_MAX >> (63 - place % 64));
    while (!starts)
        starts = map->words[--word].starts;
    uint64_t start =
        run->first + 8 * (64 * word + 63 - (uint64_t)__builtin_clzll(starts) - run->place);
    /* An object's size counts the header of the next one. */
    return address - start + 8 < clr_object_size(map->clr, clr_object_at(map->clr, start)) ? start
                                                                                           : 0;
}

static uint64_t find_allocator_in(const object_map *map, uint64_t structure) {
    for (uint64_t i = 0; i < SEARCHED_WORDS; i++) {
        uint64_t word = image_u64(map->clr->space, structure + 8 * i);
        size_t below = SORTED_COUNT_UP_TO(&map->allocators, word);
        if (below && map->allocators.items[below - 1].native == word)
            return map->allocators.items[below - 1].object;
    }
    return 0;
}

/* Where a Module has its LoaderAllocator is not known for every release, so it is looked for. On
 * .NET 6 only the module's Assembly has it. */
uint64_t clr_keeper_of(const clr_reachable *reachable, const clr_type *type) {
    object_map *map = reachable->map;
    if (!type->is_collectible)
        return 0;
    type_notes *notes = notes_of(map, type);
    if (notes->has_keeper)
        return notes->keeper;
    notes->has_keeper = true;
    notes->keeper = find_allocator_in(map, type->loader_module);
    for (uint64_t i = 0; !notes->keeper && map->clr->major == 6 && i < SEARCHED_WORDS; i++)
        notes->keeper =
            find_allocator_in(map, image_u64(map->clr->space, type->loader_module + 8 * i));
    return notes->keeper;
}

static void add_link(clr_reachable *reachable, clr_link link) {
    object_map *map = reachable->map;
    uint64_t place = place_of(map, link.from);
    if (place == NO_PLACE || place_of(map, link.to) == NO_PLACE)
        return;
    if (!has_mark(map, place + MARK_HAS_LINKS))
        flip_mark(map, place + MARK_HAS_LINKS);
    *BIG_ARRAY_PUSH(map->clr->array_folder, &reachable->links) = link;
}

static void add_dependent(void *context, uint64_t key, uint64_t value) {
    add_link(context, (clr_link){key, value, NULL});
}

/* The statics of an assembly that can be unloaded are no roots: they go with it. */
static void add_root(void *context, clr_root root) {
    clr_reachable *reachable = context;
    uint64_t keeper = root.field ? clr_keeper_of(reachable, root.field->owner) : 0;
    if (root.kind >= CLR_ROOT_STACK)
        root.address = object_around(reachable->map, root.address);
    if (keeper)
        add_link(reachable, (clr_link){keeper, root.address, root.field});
    else if (root.address && place_of(reachable->map, root.address) != NO_PLACE)
        *BIG_ARRAY_PUSH(reachable->map->clr->array_folder, &reachable->roots) = root;
}

static inline __attribute__((always_inline)) void reach(clr_reachable *reachable,
                                                        uint64_t address) {
    object_map *map = reachable->map;
    uint64_t place = place_of(map, address);
    reachable->lost_references += place == NO_PLACE;
    if (place == NO_PLACE || has_mark(map, place + MARK_REACHED))
        return;
    flip_mark(map, place + MARK_REACHED);
    if (map->stacked < map->room) {
        map->stack[map->stacked++] = address;
        return;
    }
    flip_mark(map, place + MARK_UNSCANNED);
    map->has_overflowed = true;
}

static void follow_reference(void *context, uint64_t target, uint64_t offset) {
    (void)offset;
    ((clr_reachable *)context)->references++;
    reach(context, target);
}

static inline void scan_words(clr_reachable *reachable, const uint8_t *bytes, uint64_t words) {
    for (; words; words &= words - 1) {
        uint64_t target = clr_word_at(bytes + 8 * (size_t)__builtin_ctzll(words));
        reachable->references += target != 0;
        if (target)
            reach(reachable, target);
    }
}

static inline void prefetch_word(object_map *map, uint64_t address) {
    const object_run *run = run_at(map, address);
    if (run)
        __builtin_prefetch(&map->words[place_in(run, address) / 64]);
}

/* Follows an earlier reference in its place, while this one's word of the bitmap is fetched. */
static void follow_later(void *context, uint64_t target, uint64_t offset) {
    (void)offset;
    clr_reachable *reachable = context;
    object_map *map = reachable->map;
    prefetch_word(map, target);
    uint64_t *waiting = &map->waiting[reachable->references++ % MOST_WAITING];
    if (*waiting)
        reach(reachable, *waiting);
    *waiting = target;
}

static void scan_large(clr_reachable *reachable, clr_object object, uint64_t size) {
    object_map *map = reachable->map;
    map->room = map->sweeps < MOST_SWEEPS_FOR_ORDER ? 0 : MOST_STACKED;
    reachable->unread_objects +=
        !clr_each_reference(map->clr, object, size, follow_later, reachable);
    for (size_t i = 0; i < MOST_WAITING; i++) {
        if (map->waiting[i])
            reach(reachable, map->waiting[i]);
        map->waiting[i] = 0;
    }
    map->room = MOST_STACKED;
}

static inline __attribute__((always_inline)) void scan(clr_reachable *reachable, uint64_t address) {
    object_map *map = reachable->map;
    const object_run *run = run_at(map, address);
    object_view view = view_object(map, run, address);
    clr_object object = view.object;
    if (!object.type)
        return;
    if (!(++reachable->objects & 0xffff) && map->percent)
        *map->percent = (int)((uint64_t)map->most_percent *
                              (map->all_objects + 2 * reachable->objects) / (3 * map->all_objects));
    if (view.reference_words)
        scan_words(reachable, run->bytes.data + (address - run->first), view.reference_words);
    else if (view.size >= LARGE_ARRAY_BYTES)
        scan_large(reachable, object, view.size);
    else if (object.type->has_references)
        reachable->unread_objects +=
            !clr_each_reference(map->clr, object, view.size, follow_reference, reachable);
    uint64_t keeper = object.type->is_collectible ? clr_keeper_of(reachable, object.type) : 0;
    if (keeper)
        follow_reference(reachable, keeper, 0);
    if (has_mark(map, place_in(run, address) + MARK_HAS_LINKS))
        for (size_t i = SORTED_COUNT_UP_TO(&reachable->links, address);
             i && reachable->links.items[i - 1].from == address; i--)
            follow_reference(reachable, reachable->links.items[i - 1].to, 0);
}

static void drain(clr_reachable *reachable) {
    while (reachable->map->stacked)
        scan(reachable, reachable->map->stack[--reachable->map->stacked]);
}

static inline uint64_t address_at(const object_run *run, uint64_t place) {
    return run->first + 8 * (place - run->place);
}

/* Each reached object, in order of address, until `visit` gives false. */
static inline __attribute__((always_inline)) void
each_reached(const object_map *map,
             bool (*visit)(void *context, const object_run *run, uint64_t place), void *context) {
    for (size_t i = 0; i < map->runs.count; i++) {
        object_run run = map->runs.items[i];
        for (uint64_t word = run.place / 64; word <= (run.place + (run.last - run.first) / 8) / 64;
             word++) {
            for (uint64_t bits = map->words[word].starts & map->words[word].marks; bits;
                 bits &= bits - 1) {
                uint64_t place = 64 * word + (uint64_t)__builtin_ctzll(bits);
                if (!visit(context, &run, place))
                    return;
            }
        }
    }
}

static bool scan_if_unscanned(void *context, const object_run *run, uint64_t place) {
    clr_reachable *reachable = context;
    if (has_mark(reachable->map, place + MARK_UNSCANNED)) {
        flip_mark(reachable->map, place + MARK_UNSCANNED);
        reachable->map->stack[reachable->map->stacked++] = address_at(run, place);
        drain(reachable);
    }
    return true;
}

/* The stack has a fixed size. What does not fit on it is marked, and found again by a sweep. */
static void mark(clr_reachable *reachable) {
    object_map *map = reachable->map;
    map->room = MOST_STACKED;
    map->stack = big_array_new(map->clr->array_folder, MOST_STACKED, sizeof *map->stack);
    for (size_t i = 0; i < reachable->roots.count; i++) {
        reach(reachable, reachable->roots.items[i].address);
        drain(reachable);
    }
    while (map->has_overflowed) {
        map->has_overflowed = false;
        map->sweeps++;
        each_reached(map, scan_if_unscanned, reachable);
    }
    big_array_free(map->stack);
}

static void count_reached(object_map *map) {
    uint32_t count = 0;
    for (size_t i = 0; i < map->word_count; i++) {
        map->words[i].reached_before = count;
        count += bits_count(map->words[i].starts & map->words[i].marks);
    }
}

clr_reachable *clr_find_reachable(clr_runtime *clr, atomic_int *percent, int most_percent) {
    clr_reachable *reachable = must_alloc(sizeof *reachable);
    object_map *map = reachable->map = must_alloc(sizeof *map);
    *map = (object_map){.clr = clr, .percent = percent, .most_percent = most_percent};
    reachable->walk = clr_walk_heap(clr, note_start, map);
    for (size_t i = 0; i < map->runs.count; i++)
        map->runs.items[i].bytes = image_at(clr->space, map->runs.items[i].first);
    SORTED_SORT(&map->allocators);
    reachable->lacks_roots =
        !clr_each_root(clr, &(clr_root_visitor){reachable, add_root, add_dependent});
    SORTED_SORT(&reachable->links);
    mark(reachable);
    count_reached(map);
    return reachable;
}

void clr_reachable_free(clr_reachable *reachable) {
    big_array_free(reachable->map->runs.items);
    big_array_free(reachable->map->words);
    free(reachable->map->notes);
    free(reachable->map->allocators.items);
    free(reachable->map);
    big_array_free(reachable->roots.items);
    big_array_free(reachable->links.items);
    free(reachable);
}

bool clr_is_reachable(const clr_reachable *reachable, uint64_t address) {
    uint64_t place = place_of(reachable->map, address);
    return place != NO_PLACE && has_mark(reachable->map, place + MARK_REACHED);
}

static inline uint32_t number_at(const object_map *map, uint64_t place) {
    const map_word *word = &map->words[place / 64];
    uint64_t reached = (word->starts & word->marks) << (63 - place % 64);
    return reached >> 63 ? word->reached_before + bits_count(reached) - 1 : UINT32_MAX;
}

void clr_number_objects(const clr_reachable *reachable, const uint64_t *addresses, size_t count,
                        uint32_t *numbers) {
    object_map *map = reachable->map;
    uint64_t places[MOST_WAITING];
    for (size_t i = 0; i < count + MOST_WAITING; i++) {
        uint64_t *place = &places[i % MOST_WAITING];
        if (i >= MOST_WAITING)
            numbers[i - MOST_WAITING] = *place == NO_PLACE ? UINT32_MAX : number_at(map, *place);
        const object_run *run = i < count && !(addresses[i] & 7) ? run_at(map, addresses[i]) : NULL;
        *place = run ? place_in(run, addresses[i]) : NO_PLACE;
        if (run)
            __builtin_prefetch(&map->words[*place / 64]);
    }
}

typedef struct {
    object_map *map;
    clr_object_visitor visit;
    void *context;
} object_lister;

static inline bool list_object(void *context, const object_run *run, uint64_t place) {
    const object_lister *lister = context;
    object_view view = view_object(lister->map, run, address_at(run, place));
    return !view.object.type || lister->visit(lister->context, view.object, view.size);
}

void clr_each_reachable(const clr_reachable *reachable, clr_object_visitor visit, void *context) {
    each_reached(reachable->map, list_object, &(object_lister){reachable->map, visit, context});
}

bool clr_add_reachable_shortfall(buffer *out, const clr_reachable *reachable) {
    if (clr_add_walk_shortfall(out, reachable->map->clr, &reachable->walk))
        return true;
    if (reachable->lacks_roots)
        buffer_add_text(out,
                        "some of the GC's handles or of the threads' stacks could not be read");
    else if (reachable->unread_objects)
        buffer_printf(out, "the references of %s objects could not be read",
                      format_grouped((double)reachable->unread_objects).text);
    else if (reachable->lost_references)
        buffer_printf(out, "%s references lead to no object",
                      format_grouped((double)reachable->lost_references).text);
    return reachable->lacks_roots || reachable->unread_objects || reachable->lost_references;
}
