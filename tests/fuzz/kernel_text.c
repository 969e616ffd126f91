/* The files of /proc, in which a process chooses its own name, paths and mounts. */
#include "base/file.h"
#include "checks.h"
#include "proc/cgroup.h"
#include "proc/map_tally.h"
#include "proc/process_limits.h"
#include "targets.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    map_tally tally;
    uint64_t reached, digest;
} map_pass;

static void on_mapping(void *context, const mapping *area) {
    map_pass *pass = context;
    require(area->start >= pass->reached && area->end > area->start);
    pass->reached = area->end;
    pass->digest = (pass->digest * 31 + area->end) * 31 + area->bytes + area->backing;
    map_tally_add(&pass->tally, area);
}

static uint64_t pass_over_smaps(span input, size_t step, gc_layout *layout) {
    map_pass pass = {.tally.layout = layout};
    smaps_parser parser = {.on_mapping = on_mapping, .context = &pass};
    for (cursor in = cursor_over(input); in.left;) {
        span piece = cursor_take(&in, step < in.left ? step : in.left);
        smaps_feed(&parser, (const char *)piece.data, piece.size);
    }
    smaps_finish(&parser);
    memory_map map;
    if (map_tally_finish(&pass.tally, &map))
        for (map_part part = 0; part < MAP_PART_COUNT; part++)
            require(map.bytes[part] >= 0 || (part == MAP_GC_HEAP && !map.found_gc_heap));
    return pass.digest;
}

static void read_smaps(span input, bool has_segments) {
    gc_layout layout = {.has_segments = has_segments};
    uint64_t whole = pass_over_smaps(input, input.size, &layout);
    require(pass_over_smaps(input, 1 + input.size % 97, &layout) == whole);
}

static void read_fields(const char *text) {
    process_stat stat;
    if (fields_parse_stat(text, &stat))
        require(stat.state == strrchr(text, ')')[2]);
    const char *value = fields_find(text, "VmRSS:");
    require(!value || (strstr(text, "VmRSS:") && value <= text + strlen(text)));
    require(!value == !!isnan(fields_number(text, "VmRSS:")));
    require(!(limits_parse_soft(text, "Max open files") < 0));
}

/* /proc/PID/cgroup, an empty line, and mountinfo. The corpus's folders stand in for cgroups. */
static void read_cgroup(char *text) {
    char *mounts = strstr(text, "\n\n");
    if (!mounts)
        return;
    *++mounts = '\0';
    int root = open(FUZZ_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC);
    require(root >= 0);
    cgroup group;
    bool found = cgroup_open_in(&group, root, text, mounts + 1);
    require(found == (group.depth > 0) && group.depth <= CGROUP_MAX_DEPTH);
    require(!found || group.version == 1 || group.version == 2);
    require(isinf(cgroup_headroom(&group)));
    cgroup_close(&group);
    require(isinf(cgroup_tasks_in(root, text, mounts + 1).limit));
    require(!cgroup_is_frozen_in(root, text, mounts + 1));
    file_close(&root);
}

void fuzz_kernel_text(uint8_t kind, span input) {
    char *text = fuzz_text(input);
    if (kind == 'M' || kind == 'm')
        read_smaps(input, kind == 'm');
    else if (kind == 'C')
        read_cgroup(text);
    else
        read_fields(text);
    free(text);
}
