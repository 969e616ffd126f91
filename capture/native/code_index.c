#include "capture/native/code_index.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/native/libraries.h"
#include "capture/pdb_files.h"
#include "memory/clr/methods.h"
#include "memory/clr/unwind.h"
#include "memory/code_lines.h"
#include "memory/image/eh_frame.h"
#include "memory/image/process.h"

#include <inttypes.h>
#include <stdlib.h>

/* A place with this bit is a site's number, and any other a name's. */
#define IS_UNNAMED (1U << 31)
#define IS_INTERRUPTED (UINT64_C(1) << 63)
/* So that at most a fifth of our time goes into reading the process afresh. */
#define REST_PER_READING 4

typedef struct {
    code_site found;
    uint32_t reading; /* in which it was last looked for */
    bool is_settled;
} known_site;

/* A source_line without padding, since its bytes are compared. */
typedef struct {
    const char *file;
    uint64_t line;
} traced_line;

/* The process as of one moment. Each part may be missing. */
typedef struct {
    maps_list maps;
    image *space;
    clr_runtime *clr;
    clr_stack_layout layout;
    clr_code_map *code;
} process_reading;

struct code_index {
    const process *target;
    bool reads_memory;
    libraries loaded;
    pdb_store *pdbs;
    process_reading now;
    uint32_t readings;
    bool is_current; /* newer than the samples */
    int64_t next_reading_ns;
    interned addresses;
    known_site *sites; /* by their number there */
    size_t site_capacity;
    interned names; /* each a function, a NUL, its module, a NUL and a traced_line */
    buffer text;
};

static void forget_reading(process_reading *old) {
    if (old->code)
        clr_code_map_free(old->code);
    clr_close(old->clr);
    image_free(old->space);
    maps_free(&old->maps);
    *old = (process_reading){0};
}

static void read_process(code_index *index) {
    int64_t began_ns = clock_steady_ns();
    process_reading *now = &index->now;
    error unknown;
    maps_list maps;
    index->is_current = true;
    /* Of a process that has gone, the last reading still names its libraries. */
    if (!maps_read(index->target, &maps)) {
        maps_free(&maps);
        return;
    }
    forget_reading(now);
    now->maps = maps;
    now->space = index->reads_memory ? process_image_open(index->target, &unknown) : NULL;
    now->clr = now->space ? clr_open(now->space, &unknown) : NULL;
    if (now->clr && clr_stack_layout_find(&now->layout, now->clr, &unknown))
        now->code = clr_code_map_new(now->clr, &now->layout);
    index->readings++;
    index->next_reading_ns = clock_steady_ns() + REST_PER_READING * (clock_steady_ns() - began_ns);
}

code_index *code_index_new(const process *target, bool reads_memory) {
    code_index *index = must_alloc(sizeof *index);
    index->target = target;
    index->reads_memory = reads_memory;
    index->pdbs = pdb_files_open(target);
    read_process(index);
    return index;
}

void code_index_free(code_index *index) {
    if (!index)
        return;
    forget_reading(&index->now);
    libraries_free(&index->loaded);
    pdb_store_free(index->pdbs);
    interned_free(&index->addresses);
    interned_free(&index->names);
    buffer_free(&index->text);
    free(index->sites);
    free(index);
}

void code_index_expect_news(code_index *index) {
    index->is_current = false;
}

/* Of the name that is in `text`. */
static uint32_t place_of_name(code_index *index, const char *module, source_line source) {
    buffer_add_char(&index->text, '\0');
    buffer_add(&index->text, module, strlen(module) + 1);
    buffer_add(&index->text, &(traced_line){source.file, source.line}, sizeof(traced_line));
    uint32_t place = interned_add(&index->names, buffer_span(&index->text));
    buffer_truncate(&index->text, 0);
    return place;
}

uint32_t code_index_label(code_index *index, const char *name, const char *module) {
    buffer_add_text(&index->text, name);
    return place_of_name(index, module, (source_line){0});
}

static bool find_native(code_index *index, const maps_entry *mapping, uint64_t address,
                        code_site *site) {
    const library *found = libraries_find(&index->loaded, index->target, mapping);
    uint64_t inner = elf_file_address_of(&found->elf, address - mapping->start + mapping->offset);
    if (!inner)
        return false;
    /* The tables are read by x86-64's numbers of registers. */
    image_machine machine = IMAGE_OWN_MACHINE;
    eh_frame_row row =
        machine == MACHINE_X64 ? eh_frame_find(&found->elf, inner) : (eh_frame_row){0};
    const elf_function *function = elf_file_function_at(&found->elf, inner);
    if (function)
        buffer_add_text(&index->text, function->name);
    else if (row.function)
        buffer_printf(&index->text, "%s+0x%" PRIx64, found->name, row.function);
    else
        buffer_add_text(&index->text, found->name);
    site->rule = row.rule;
    site->place = place_of_name(index, found->name, (source_line){0});
    return true;
}

static bool find_managed(code_index *index, uint64_t address, bool is_interrupted,
                         code_site *site) {
    process_reading *now = &index->now;
    clr_code code = now->code ? clr_code_at(now->code, address - !is_interrupted) : (clr_code){0};
    if (!code.start)
        return false;
    site->rule = clr_unwind_rule(now->space, &code, address, is_interrupted);
    clr_method method = clr_method_at(now->clr, code.method_desc);
    const char *type = !method.owner ? NULL
                       : method.row  ? clr_type_name(now->clr, method.owner)
                                     : "dynamicClass";
    if (!type || !method.name)
        return false;
    symbols_add_method_name(&index->text, type, method.name);
    site->place = place_of_name(
        index, "", code_line_at(now->clr, index->pdbs, &code, address - !is_interrupted));
    return true;
}

/* Whether a later reading could tell no more. */
static bool look_up(code_index *index, uint64_t key, known_site *site) {
    uint64_t address = key & ~IS_INTERRUPTED;
    bool is_interrupted = key & IS_INTERRUPTED;
    const maps_entry *mapping = maps_find(&index->now.maps, address - !is_interrupted);
    site->reading = index->readings;
    site->found.is_code = mapping && mapping->is_executable;
    /* A single-file app has its managed code in its own ELF file, outside its segments. */
    return (site->found.is_code &&
            (find_native(index, mapping, address - !is_interrupted, &site->found) ||
             find_managed(index, address, is_interrupted, &site->found) || !index->reads_memory)) ||
           index->is_current;
}

static void settle(code_index *index, uint64_t key, known_site *site) {
    if (!site->is_settled && site->reading != index->readings)
        site->is_settled = look_up(index, key, site);
    if (site->is_settled || index->is_current || clock_steady_ns() < index->next_reading_ns)
        return;
    read_process(index);
    site->is_settled = look_up(index, key, site);
}

code_site code_index_find(code_index *index, uint64_t address, bool is_interrupted) {
    uint64_t key = address | (is_interrupted ? IS_INTERRUPTED : 0);
    size_t known = index->addresses.count;
    uint32_t number =
        address && address < IS_INTERRUPTED
            ? interned_add_up_to(&index->addresses, (span){(const uint8_t *)&key, sizeof key},
                                 CODE_INDEX_MAX_SITES)
            : NOT_INTERNED;
    if (number == NOT_INTERNED)
        return (code_site){0};
    index->sites =
        array_reserve(index->sites, &index->site_capacity, (size_t)number + 1, sizeof(known_site));
    if (number == known)
        index->sites[number].found.place = number | IS_UNNAMED;
    settle(index, key, &index->sites[number]);
    return index->sites[number].found;
}

static uint64_t key_of(const code_index *index, uint32_t number) {
    cursor in = cursor_over(interned_get(&index->addresses, number));
    return cursor_u64(&in);
}

void code_index_catch_up(code_index *index) {
    index->is_current = false;
    index->next_reading_ns = 0;
    for (uint32_t number = 0; number < index->addresses.count; number++)
        settle(index, key_of(index, number), &index->sites[number]);
    forget_reading(&index->now);
}

source_line code_index_line(const code_index *index, uint32_t place) {
    traced_line found = {0};
    if (place & IS_UNNAMED)
        place = index->sites[place & ~IS_UNNAMED].found.place;
    if (!(place & IS_UNNAMED)) {
        span key = interned_get(&index->names, place);
        memcpy(&found, key.data + key.size - sizeof found, sizeof found);
    }
    return (source_line){found.file, (uint32_t)found.line};
}

uint32_t code_index_frame(code_index *index, uint32_t place, const symbol_table *of_runtime,
                          profile_builder *builder) {
    if (place & IS_UNNAMED)
        place = index->sites[place & ~IS_UNNAMED].found.place;
    if (!(place & IS_UNNAMED)) {
        const char *name = interned_text(&index->names, place);
        const char *module = name + strlen(name) + 1;
        return profile_builder_frame(builder, name, *module ? module : NULL, 0, 0);
    }
    uint64_t key = key_of(index, place & ~IS_UNNAMED);
    uint32_t name = symbols_find(of_runtime, (key & ~IS_INTERRUPTED) - !(key & IS_INTERRUPTED));
    if (name == NOT_INTERNED)
        return UNKNOWN_FRAME;
    symbols_add_name(&index->text, of_runtime, name);
    uint32_t frame = profile_builder_frame(builder, buffer_text(&index->text), NULL, 0, 0);
    buffer_truncate(&index->text, 0);
    return frame;
}
