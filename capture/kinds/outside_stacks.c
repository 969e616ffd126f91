/* Every thread's stack, out of a copy of the target's memory. */
#include "capture/kinds/outside_dump.h"
#include "capture/pdb_files.h"
#include "memory/clr/stack_layout.h"
#include "memory/stacks_source.h"

/* The source was named, or there is another to try. */
static bool refuse(error *err) {
    err->code = ERROR_UNREACHABLE;
    return with_remedy(err, "--source runtime samples the stacks of any release");
}

/* The release is not known beforehand in a single-file app that we have not asked. */
static bool check(capture_job *job, error *err) {
    int major = (int)job->watched->runtime.major;
    return (!major || clr_stack_layout_check(major, IMAGE_OWN_MACHINE, err) || refuse(err)) &&
           outside_dump_check_scratch(job, NULL, err);
}

static void conclude(capture_job *job) {
    capture_result *result = &job->result;
    clr_runtime *clr = outside_dump_open_scratch(job);
    pdb_store *pdbs = pdb_files_open(&job->watched->process);
    if (clr)
        result->stacks = stacks_source_read(clr, pdbs, job->request.shows_values, &result->failure);
    pdb_store_free(pdbs);
    if (clr && !result->stacks)
        refuse(&result->failure);
    outside_dump_close(clr);
}

const capture_method outside_stacks_method = {
    .activity = "Reading the stacks",
    .state_size = sizeof(outside_dump),
    .check = check,
    .start = outside_dump_start,
    .conclude = conclude,
    .describe = outside_dump_describe,
    .cancel = outside_dump_cancel,
};
