/* Damage to a real dump, the one that $CLRWATCH_FUZZ_DUMP names. A dump is too large to be an
 * input, and few of its bytes are ever read. So each command first reads it whole, and what each
 * place in the code has read is noted. An input is then a list of changes to those words, and its
 * last byte chooses the command. */
#include "base/memory.h"
#include "capture/pdb_files.h"
#include "checks.h"
#include "memory/heap_source.h"
#include "memory/image/core.h"
#include "memory/inspect_source.h"
#include "memory/stacks_source.h"
#include "memory/strings_source.h"
#include "output/heap_report.h"
#include "output/inspect_report.h"
#include "output/stacks_report.h"
#include "output/strings_report.h"
#include "targets.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_SITES = 1024,
    READS_OF_SITE = 256,
    MOST_CHANGES = 16,
    SMALL_TABLE_BITS = 12,
};

typedef struct {
    uint64_t address;
    size_t offset, size; /* in the file */
} noted_read;

typedef struct {
    const void *code;
    uint64_t count;
    noted_read reads[READS_OF_SITE];
} read_site;

typedef struct {
    read_site *items;
    size_t count, capacity;
} site_list;

static uint8_t *dump;
static size_t dump_size;
static site_list *noting;

span __real_image_at(image *space, uint64_t address);
span __real_image_view(image *space, uint64_t address, size_t size);
bool __real_image_read(image *space, uint64_t address, void *out, size_t size);

static void note_read(const void *code, image *space, uint64_t address, size_t size) {
    span bytes = noting ? __real_image_at(space, address) : (span){0};
    if (!bytes.size || !size)
        return;
    size_t place = 0;
    while (place < noting->count && noting->items[place].code != code)
        place++;
    if (place == MOST_SITES)
        return;
    read_site *site = place < noting->count ? &noting->items[place] : ARRAY_PUSH(noting);
    /* Later reads take the place of earlier ones ever more seldom, which keeps a fair sample. */
    uint64_t slot = site->count < READS_OF_SITE
                        ? site->count
                        : (site->count * 0x9e3779b97f4a7c15 >> 20) % site->count;
    site->code = code;
    site->count++;
    if (slot < READS_OF_SITE)
        site->reads[slot] = (noted_read){address, (size_t)(bytes.data - dump),
                                         size < bytes.size ? size : bytes.size};
}

span __wrap_image_at(image *space, uint64_t address) {
    note_read(__builtin_return_address(0), space, address, 64);
    return __real_image_at(space, address);
}

span __wrap_image_view(image *space, uint64_t address, size_t size) {
    note_read(__builtin_return_address(0), space, address, size);
    return __real_image_view(space, address, size);
}

bool __wrap_image_read(image *space, uint64_t address, void *out, size_t size) {
    note_read(__builtin_return_address(0), space, address, size);
    return __real_image_read(space, address, out, size);
}

static void check_outputs(buffer *text, buffer *json) {
    require_printable(text);
    require_json(json);
    buffer_free(text);
    buffer_free(json);
}

static void run_heap(clr_runtime *clr, heap_extent extent) {
    buffer text = {0};
    buffer json = {0};
    heap_summary *summary = heap_from_memory(clr, extent, NULL);
    require(summary->complete == !summary->shortfall[0]);
    heap_report content = {.summary = summary, .top = 20};
    heap_add_json(&json, &content);
    content.why = summary->has_graph && summary->type_count > 5 ? &summary->types[5] : NULL;
    heap_add_text(&text, &content);
    heap_summary_free(summary);
    check_outputs(&text, &json);
}

static void run_stacks(clr_runtime *clr) {
    buffer text = {0};
    buffer json = {0};
    pdb_store *pdbs = pdb_files_open(NULL);
    stack_summary *summary = stacks_source_read(clr, pdbs, true, &(error){0});
    pdb_store_free(pdbs);
    if (!summary)
        return;
    stacks_add_text(&text, summary, "dump");
    stacks_add_json(&json, summary, "dump");
    stack_summary_free(summary);
    check_outputs(&text, &json);
}

static void run_strings(clr_runtime *clr) {
    buffer text = {0};
    buffer json = {0};
    duplicate_list list = strings_from_memory(clr, 20, SMALL_TABLE_BITS, NULL);
    strings_add_text(&text, &list);
    strings_add_json(&json, &list);
    duplicate_list_free(&list);
    check_outputs(&text, &json);
}

static void run_inspect(clr_runtime *clr, const char *what, bool uses) {
    buffer text = {0};
    buffer json = {0};
    inspection *found = inspect_memory(
        clr, &(inspect_request){.what = what, .depth = 3, .uses = uses}, &(error){0});
    if (!found)
        return;
    inspect_add_text(&text, found);
    inspect_add_json(&json, found);
    inspection_free(found);
    check_outputs(&text, &json);
}

typedef enum {
    RUN_ALL,
    RUN_GRAPH,
    RUN_STACKS,
    RUN_STRINGS,
    RUN_TYPE,
    RUN_STATICS,
    RUN_USES,
    COMMAND_COUNT,
} dump_command;

static bool run_command(dump_command command) {
    error failure;
    image *space = core_parse((span){dump, dump_size}, &failure);
    clr_runtime *clr = space ? clr_open(space, &failure) : NULL;
    if (clr && command <= RUN_GRAPH)
        run_heap(clr, command == RUN_ALL ? HEAP_COUNT_ALL : HEAP_WITH_GRAPH);
    else if (clr && command == RUN_STACKS)
        run_stacks(clr);
    else if (clr && command == RUN_STRINGS)
        run_strings(clr);
    else if (clr)
        run_inspect(clr,
                    command == RUN_TYPE      ? "object"
                    : command == RUN_STATICS ? "AppContext"
                                             : "AppContext.s_dataStore",
                    command == RUN_USES);
    clr_close(clr);
    image_free(space);
    return clr != NULL;
}

static const site_list *sites_of(dump_command command) {
    static site_list lists[COMMAND_COUNT];
    if (!dump) {
        const char *path = getenv("CLRWATCH_FUZZ_DUMP");
        int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        require_of("CLRWATCH_FUZZ_DUMP must name a dump", fd >= 0);
        dump_size = (size_t)lseek(fd, 0, SEEK_END);
        dump = mmap(NULL, dump_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
        require(dump != MAP_FAILED);
        close(fd);
    }
    if (!lists[command].count) {
        noting = &lists[command];
        require(run_command(command));
        noting = NULL;
    }
    return &lists[command];
}

static noted_read choose_read(const read_site *site, uint8_t choice) {
    return site->reads[choice % (site->count < READS_OF_SITE ? site->count : READS_OF_SITE)];
}

static uint64_t word_at(size_t offset) {
    uint64_t word = 0;
    memcpy(&word, dump + offset, sizeof word);
    return word;
}

/* Pointers that are null, that make a cycle, or that lead to the wrong thing; and wild counts. */
static uint64_t change_word(uint64_t word, uint8_t how, uint8_t choice, noted_read read,
                            noted_read other) {
    switch (how % 8) {
    case 0:
        return 0;
    case 1:
        return word | UINT64_MAX >> choice % 64;
    case 2:
        return read.address - 8ULL * (choice % 32);
    case 3:
        return other.address;
    case 4:
        return other.offset + 8 <= dump_size ? word_at(other.offset) : 0;
    case 5:
        return word + (uint64_t)(int64_t)(int8_t)choice;
    case 6:
        return word ^ 1ULL << choice % 64;
    default:
        return word ^ (uint64_t)choice << (how & 0x38);
    }
}

void fuzz_dump(span input) {
    dump_command command = fuzz_choice(input, 0) % COMMAND_COUNT;
    const site_list *sites = sites_of(command);
    struct {
        size_t offset;
        uint64_t word;
    } undo[MOST_CHANGES];
    size_t count = 0;
    for (cursor in = cursor_over(input); in.left > 8 && count < MOST_CHANGES;) {
        const read_site *site = &sites->items[cursor_u16(&in) % sites->count];
        noted_read read = choose_read(site, cursor_u8(&in));
        size_t skipped = cursor_u16(&in) % read.size;
        size_t offset = read.offset + (read.size > 64 ? skipped : skipped & ~7UL);
        uint8_t how = cursor_u8(&in);
        uint8_t choice = cursor_u8(&in);
        noted_read other =
            choose_read(how & 0x40 ? site : &sites->items[choice % sites->count], cursor_u8(&in));
        if (offset + 8 > dump_size)
            continue;
        undo[count].offset = offset;
        undo[count++].word = word_at(offset);
        uint64_t word = change_word(word_at(offset), how, choice, read, other);
        memcpy(dump + offset, &word, sizeof word);
    }
    run_command(command);
    while (count--)
        memcpy(dump + undo[count].offset, &undo[count].word, sizeof(uint64_t));
}
