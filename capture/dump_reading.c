#include "capture/dump_reading.h"

#include "capture/buffer_room.h"
#include "capture/pdb_files.h"
#include "memory/heap_source.h"
#include "memory/image/core.h"
#include "memory/stacks_source.h"

bool dump_reading_run(int fd, const process *subject, heap_summary **heap, stack_summary **stacks,
                      error *err) {
    image *space = core_open(fd, err);
    clr_runtime *clr = space ? clr_open(space, err) : NULL;
    bool fits = clr && buffer_room_fit_dump_of(subject, (double)image_get_facts(space)->size, err);
    if (fits) {
        pdb_store *pdbs = pdb_files_open(subject);
        clr->array_folder = buffer_room_for_map((double)image_get_facts(space)->size);
        *stacks = stacks_source_read(clr, pdbs, false, &(error){0});
        *heap = heap_from_memory_within(clr, HEAP_WITH_GRAPH, buffer_room_for_graph(), NULL);
        pdb_store_free(pdbs);
    }
    clr_close(clr);
    image_free(space);
    return fits;
}
