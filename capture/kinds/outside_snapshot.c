/* A heap snapshot out of a copy of the target's memory. It forces no GC. */
#include "base/memory.h"
#include "capture/buffer_room.h"
#include "capture/dump_checks.h"
#include "capture/kinds/outside_dump.h"
#include "capture/pdb_files.h"
#include "capture/stored_graph.h"
#include "memory/heap_source.h"
#include "memory/stacks_source.h"

#include <stdio.h>
#include <stdlib.h>

/* Of the smallest app. The true size is known only once it has been written. */
#define LEAST_FILE_BYTES 10e3

typedef struct {
    outside_dump copy;
    atomic_int percent; /* of the analysis */
} outside_snapshot;

/* The copy goes beside the snapshot, unless that folder is in memory. */
static bool check(capture_job *job, error *err) {
    if (!capture_open_file(job, err) || !capture_check_file(job, LEAST_FILE_BYTES, err))
        return false;
    bool has_disk = job->file.fd >= 0 && !dump_folder_is_in_memory(job->file.fd);
    ((outside_dump *)job->state)->stores_in_memory = job->file.fd >= 0 && !has_disk;
    char *folder = has_disk ? must_strdup(job->file.place.folder_path) : NULL;
    temp_file_close(&job->file);
    bool ok = outside_dump_check_scratch(job, folder, err);
    free(folder);
    return ok;
}

static void analyse_into_file(capture_job *job, clr_runtime *clr) {
    outside_snapshot *self = job->state;
    capture_result *result = &job->result;
    temp_file_close(&job->file);
    job->file_is_scratch = false;
    if (!capture_open_file(job, &result->failure))
        return;
    stored_graph file = {.fd = job->file.fd};
    result->heap = heap_from_memory_stored(clr, buffer_room_for_graph(), stored_graph_store(&file),
                                           &self->percent);
    result->bytes = (double)file.bytes;
    result->failure = file.failure;
    if (!file.failure.code)
        capture_check_cap("snapshot", result->bytes, &job->request.options, &result->failure);
}

static void conclude(capture_job *job) {
    outside_snapshot *self = job->state;
    const capture_request *request = &job->request;
    capture_result *result = &job->result;
    clr_runtime *clr = outside_dump_open_scratch(job);
    if (!clr)
        return;
    if (request->reads_stacks_too) {
        pdb_store *pdbs = pdb_files_open(&job->watched->process);
        result->stacks = stacks_source_read(clr, pdbs, false, &(error){0});
        pdb_store_free(pdbs);
    }
    if (request->wants_copy) {
        result->copy_fd = job->file.fd;
        job->file.fd = -1;
    } else if (request->output == OUTPUT_FILE) {
        analyse_into_file(job, clr);
    } else if (request->analyses) {
        result->heap =
            heap_from_memory_stored(clr, buffer_room_for_graph(), request->store, &self->percent);
    } else {
        result->heap = heap_from_memory(clr, HEAP_COUNT_REACHABLE, &self->percent);
    }
    result->shortfall = result->heap && !result->heap->complete ? result->heap->shortfall : NULL;
    outside_dump_close(clr);
}

static void describe(capture_job *job, capture_progress *progress) {
    const outside_snapshot *self = job->state;
    if (job->stage != JOB_CONCLUDING) {
        outside_dump_describe(job, progress);
        return;
    }
    int percent = self->percent;
    progress->share = percent / 100.0;
    snprintf(progress->detail, sizeof progress->detail, "Analysing the heap");
    snprintf(progress->line, sizeof progress->line, "analysing the heap: %d%%", percent);
}

const capture_method outside_snapshot_method = {
    .extension = ".heap.gcdump",
    .activity = "Snapshot",
    .cost = "each heap snapshot stops the target while its memory is copied",
    .state_size = sizeof(outside_snapshot),
    .check = check,
    .start = outside_dump_start,
    .conclude = conclude,
    .describe = describe,
    .cancel = outside_dump_cancel,
};
