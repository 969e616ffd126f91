/* A heap that is analysed in files, as it is under a tight memory limit. */
#include "base/memory.h"
#include "capture/buffer_room.h"
#include "cli/dump_input.h"
#include "dumps/oddities.h"
#include "memory/heap_source.h"

static size_t largest_block;

static void note_block(size_t size) {
    largest_block = size > largest_block ? size : largest_block;
}

static heap_summary *analyse(const char *dump, const char *folder) {
    dump_input input;
    CHECK(dump_input_open_file(&input, dump, &(error){0}));
    input.clr->array_folder = folder;
    largest_block = 0;
    memory_set_watcher(note_block);
    heap_summary *summary =
        heap_from_memory_within(input.clr, HEAP_WITH_GRAPH, (graph_room){0, folder}, NULL);
    memory_set_watcher(NULL);
    dump_input_close(&input);
    CHECK(summary->complete);
    return summary;
}

LIVE_TEST(dump_in_files, gives_the_same_result_with_no_large_block_of_memory) {
    const char *folder = buffer_room_find_disk();
    if (!folder)
        skip("needs a folder on a disk");
    app hoard = hoard_start(
        10, WORDS("shuffled 400000", "ring 100000", "handle 100000", "attach 30000", "cache 300"));
    const char *dump = dump_process(hoard.pid, "heap");
    heap_summary *expected = analyse(dump, NULL);
    CHECK(largest_block > 4 * expected->objects);
    heap_summary *found = analyse(dump, folder);
    CHECK_MSG(largest_block < expected->objects / 2, "a block of %zu bytes", largest_block);

    CHECK(found->type_count == expected->type_count);
    for (size_t i = 0; i < found->type_count; i++) {
        const heap_type *type = &found->types[i];
        CHECK(equal(type->name, expected->types[i].name) &&
              type->count == expected->types[i].count &&
              type->retained == expected->types[i].retained);
    }
    CHECK(found->holder_count == expected->holder_count);
    for (size_t i = 0; i < found->holder_count; i++)
        CHECK(found->holders[i].bytes == expected->holders[i].bytes);
    heap_summary_free(found);
    heap_summary_free(expected);
}
