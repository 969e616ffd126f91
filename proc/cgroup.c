#include "proc/cgroup.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_MOUNTINFO = 8 << 20,
    MAX_STAT = 4096,
};

/* Version 1 writes "no limit" as a number near 2^63. */
#define UNLIMITED 4e18

static const struct {
    const char *usage, *limit, *inactive_key, *active_key, *mapped_key;
} file_names[] = {
    [1] = {"memory.usage_in_bytes", "memory.limit_in_bytes", "total_inactive_file ",
           "total_active_file ", "total_mapped_file "},
    [2] = {"memory.current", "memory.max", "inactive_file ", "active_file ", "file_mapped "},
};

static bool lists(const char *list, size_t length, const char *controller) {
    size_t size = strlen(controller);
    for (size_t at = 0; at < length; at += strcspn(list + at, ",") + 1)
        if (text_starts_with(list + at, controller) &&
            (at + size == length || list[at + size] == ','))
            return true;
    return false;
}

/* Where both versions are mounted, a version 1 controller is the one in force. */
static char *find_membership(const char *memberships, const char *controller, int *version) {
    char *path = NULL;
    for (const char *line = memberships; *line && *version != 1;) {
        size_t length = strcspn(line, "\n");
        const char *list = memchr(line, ':', length);
        const char *rest = list ? memchr(list + 1, ':', (size_t)(line + length - list - 1)) : NULL;
        if (rest && (rest == list + 1 || lists(list + 1, (size_t)(rest - list - 1), controller))) {
            *version = rest == list + 1 ? 2 : 1;
            free(path);
            path = must_strndup(rest + 1, (size_t)(line + length - rest - 1));
        }
        line += length + (line[length] != '\0');
    }
    return path;
}

static void undo_octal_escapes(char *text) {
    char *out = text;
    for (; *text; out++) {
        bool escaped = *text == '\\' && strspn(text + 1, "01234567") >= 3;
        *out = (char)(escaped ? (text[1] & 7) << 6 | (text[2] & 7) << 3 | (text[3] & 7) : *text);
        text += escaped ? 4 : 1;
    }
    *out = '\0';
}

/* If this line of mountinfo shows `path`: its mount point, and the part of `path` below it. */
static const char *match_mount(char *line, int version, const char *controller, const char *path,
                               const char **below) {
    char *type = strstr(line, version == 2 ? " - cgroup2 " : " - cgroup ");
    if (!type)
        return NULL;
    const char *options = strrchr(type, ' ') + 1;
    if (version == 1 && !lists(options, strlen(options), controller))
        return NULL;
    char *fields[5];
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        fields[i] = strsep(&line, " ");
        if (!fields[i])
            return NULL;
        undo_octal_escapes(fields[i]);
    }
    size_t shown = strcmp(fields[3], "/") == 0 ? 0 : strlen(fields[3]);
    if (strncmp(path, fields[3], shown) != 0 || (path[shown] && path[shown] != '/'))
        return NULL;
    *below = path + shown;
    return text_starts_with(*below, "/..") ? NULL : fields[4];
}

static int open_file(int folder, const char *name) {
    return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

static bool open_levels(cgroup *group, int root, const char *mount_point, const char *below,
                        size_t most) {
    buffer path = {0};
    buffer_printf(&path, "%s%s", mount_point, strcmp(below, "/") == 0 ? "" : below);
    while (group->depth < most) {
        int folder = root_open_path(root, path.data, O_PATH | O_DIRECTORY);
        if (folder < 0)
            break;
        group->folders[group->depth] = folder;
        group->limit_files[group->depth++] = -1;
        const char *slash = strrchr(path.data + strlen(mount_point), '/');
        if (!slash)
            break;
        buffer_truncate(&path, (size_t)(slash - path.data));
    }
    buffer_free(&path);
    return group->depth > 0;
}

static void open_memory_files(cgroup *group) {
    for (size_t i = 0; i < group->depth; i++)
        group->limit_files[i] = open_file(group->folders[i], file_names[group->version].limit);
    /* A version 2 cgroup without the controller is charged to the nearest ancestor that has it. */
    for (size_t i = 0; i < group->depth && group->usage_file < 0; i++) {
        group->usage_file = open_file(group->folders[i], file_names[group->version].usage);
        if (group->usage_file >= 0)
            group->stat_file = open_file(group->folders[i], "memory.stat");
    }
}

/* Only folders: the process's own, and its ancestors' up to `most` in all. */
static bool open_hierarchy(cgroup *group, const char *controller, size_t most, int root,
                           const char *memberships, const char *mountinfo) {
    *group = (cgroup){.usage_file = -1, .stat_file = -1};
    char *path = find_membership(memberships, controller, &group->version);
    bool found = false;
    for (const char *rest = mountinfo; path && *rest && !found;) {
        size_t length = strcspn(rest, "\n");
        char *line = memmem(rest, length, " - cgroup", 9) ? must_strndup(rest, length) : NULL;
        const char *below = NULL;
        const char *mount_point =
            line ? match_mount(line, group->version, controller, path, &below) : NULL;
        found = mount_point && open_levels(group, root, mount_point, below, most);
        free(line);
        rest += length + (rest[length] != '\0');
    }
    free(path);
    if (!found)
        group->version = 0;
    return found;
}

bool cgroup_open_in(cgroup *group, int root, const char *memberships, const char *mountinfo) {
    bool found = open_hierarchy(group, "memory", CGROUP_MAX_DEPTH, root, memberships, mountinfo);
    open_memory_files(group);
    return found;
}

bool cgroup_is_frozen_in(int root, const char *memberships, const char *mountinfo) {
    /* No version 1 controller is called "unified", so that finds version 2. */
    const char *const controllers[] = {"freezer", "unified"};
    bool frozen = false;
    for (size_t i = 0; i < ARRAY_LEN(controllers) && !frozen; i++) {
        cgroup group;
        char text[256];
        if (!open_hierarchy(&group, controllers[i], 1, root, memberships, mountinfo))
            continue;
        fields_read_at(group.folders[0], group.version == 1 ? "freezer.state" : "cgroup.events",
                       text, sizeof text);
        frozen = fields_find(text, "frozen 1") || text_starts_with(text, "FR");
        cgroup_close(&group);
    }
    return frozen;
}

/* NaN for "max", and for a file that is not there. */
static double read_number_at(int folder, const char *name) {
    char text[32];
    return fields_read_at(folder, name, text, sizeof text) && text[0] != 'm'
               ? fields_number(text, "")
               : NAN;
}

gauge cgroup_tasks_in(int root, const char *memberships, const char *mountinfo) {
    cgroup group;
    gauge tightest = {0, INFINITY};
    open_hierarchy(&group, "pids", CGROUP_MAX_DEPTH, root, memberships, mountinfo);
    for (size_t i = 0; i < group.depth; i++) {
        double most = read_number_at(group.folders[i], "pids.max");
        gauge level = {isnan(most) ? 0 : fmax(read_number_at(group.folders[i], "pids.current"), 0),
                       most};
        if (gauge_left(level) < gauge_left(tightest))
            tightest = level;
    }
    cgroup_close(&group);
    return tightest;
}

/* A process's cgroups, and the mounts through which we see them. */
typedef struct {
    int root;
    char memberships[PROCESS_MAX_MEMBERSHIPS];
    buffer mounts;
} cgroup_view;

static bool shows_memory(const cgroup_view *view, cgroup *memory) {
    const char *mounts = buffer_text(&view->mounts);
    if (memory)
        return cgroup_open_in(memory, view->root, view->memberships, mounts);
    cgroup own;
    bool found = open_hierarchy(&own, "memory", 1, view->root, view->memberships, mounts);
    cgroup_close(&own);
    return found;
}

/* Ours, unless they hide its memory cgroup, as in a cgroup namespace: then the process's own.
 * That cgroup is opened too, unless `memory` is NULL. */
static void open_view(cgroup_view *view, const process *target, cgroup *memory) {
    *view = (cgroup_view){.root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)};
    fields_read_at(target->folder, "cgroup", view->memberships, sizeof view->memberships);
    file_read_at(AT_FDCWD, "/proc/self/mountinfo", MAX_MOUNTINFO, &view->mounts);
    if (shows_memory(view, memory))
        return;
    file_close(&view->root);
    view->root = root_open(target);
    file_read_at(target->folder, "mountinfo", MAX_MOUNTINFO, &view->mounts);
    if (memory)
        shows_memory(view, memory);
}

static void close_view(cgroup_view *view) {
    file_close(&view->root);
    buffer_free(&view->mounts);
}

static bool shares_our_cgroups(const process *target) {
    char ours[PROCESS_MAX_MEMBERSHIPS];
    char theirs[PROCESS_MAX_MEMBERSHIPS];
    return fields_read_at(AT_FDCWD, "/proc/self/cgroup", ours, sizeof ours) &&
           fields_read_at(target->folder, "cgroup", theirs, sizeof theirs) &&
           strlen(ours) < sizeof ours - 1 && strcmp(ours, theirs) == 0;
}

bool cgroup_is_frozen(const process *target) {
    /* We run, so those are not frozen. */
    if (shares_our_cgroups(target))
        return false;
    cgroup_view view;
    open_view(&view, target, NULL);
    bool frozen = cgroup_is_frozen_in(view.root, view.memberships, buffer_text(&view.mounts));
    close_view(&view);
    return frozen;
}

gauge cgroup_tasks(const process *target, cgroup *memory) {
    cgroup_view view;
    open_view(&view, target, memory);
    gauge tasks = cgroup_tasks_in(view.root, view.memberships, buffer_text(&view.mounts));
    close_view(&view);
    return tasks;
}

void cgroup_open(cgroup *group, const process *target) {
    cgroup_view view;
    open_view(&view, target, group);
    close_view(&view);
}

void cgroup_close(cgroup *group) {
    if (!group->version)
        return;
    for (size_t i = 0; i < group->depth; i++) {
        file_close(&group->folders[i]);
        file_close(&group->limit_files[i]);
    }
    file_close(&group->usage_file);
    file_close(&group->stat_file);
    *group = (cgroup){.usage_file = -1, .stat_file = -1};
}

static double read_bytes(int fd) {
    char text[32];
    return fields_read(fd, text, sizeof text) && text[0] != 'm' ? fields_number(text, "") : NAN;
}

static double as_limit(double bytes) {
    return bytes < UNLIMITED ? bytes : INFINITY;
}

double cgroup_read_usage(const cgroup *group) {
    return group->version ? read_bytes(group->usage_file) : NAN;
}

static double read_least_limit(const cgroup *group) {
    double least = INFINITY;
    for (size_t i = 0; i < group->depth; i++)
        least = fmin(least, as_limit(read_bytes(group->limit_files[i])));
    return least;
}

cgroup_memory cgroup_read(const cgroup *group) {
    cgroup_memory memory = {.usage = NAN, .inactive_file = NAN, .limit = INFINITY};
    if (!group->version)
        return memory;
    char stat[MAX_STAT];
    fields_read(group->stat_file, stat, sizeof stat);
    memory.usage = cgroup_read_usage(group);
    memory.inactive_file = fields_number(stat, file_names[group->version].inactive_key);
    /* Version 1 also tells of ancestors that are out of our sight. */
    double inherited = fields_number(stat, "hierarchical_memory_limit ");
    if (!(inherited >= UNLIMITED))
        memory.limit = fmin(as_limit(inherited), read_least_limit(group));
    return memory;
}

cgroup_memory cgroup_follow(const cgroup *group, cgroup_follower *follower, double own_bytes,
                            int64_t now_ns) {
    cgroup_memory memory = follower->last;
    if (now_ns < follower->due_ns && isinf(memory.limit) && isinf(read_least_limit(group))) {
        memory.usage = cgroup_read_usage(group);
        double unexplained =
            memory.usage - follower->last.usage - (own_bytes - follower->own_bytes);
        if (fabs(unexplained) <= CGROUP_CACHE_TOLERANCE * (memory.usage - memory.inactive_file))
            return memory;
    }
    *follower =
        (cgroup_follower){cgroup_read(group), own_bytes, now_ns + CGROUP_MOST_LAG_S * NS_PER_S};
    return follower->last;
}

double cgroup_own_limit(const cgroup *group) {
    if (group->version == 1)
        return cgroup_read(group).limit;
    return group->version ? as_limit(read_bytes(group->limit_files[0])) : INFINITY;
}

/* The kernel takes file cache back before it kills, but what is mapped would only be read again. */
static double read_needed_bytes(const cgroup *group, size_t level, bool keeps_mapped) {
    char stat[MAX_STAT];
    fields_read_at(group->folders[level], "memory.stat", stat, sizeof stat);
    double inactive = fmax(fields_number(stat, file_names[group->version].inactive_key), 0);
    double cache = inactive + fields_number(stat, file_names[group->version].active_key);
    double unmapped = cache - fields_number(stat, file_names[group->version].mapped_key);
    double usage = read_number_at(group->folders[level], file_names[group->version].usage);
    return usage - fmin(fmax(keeps_mapped ? 0 : inactive, unmapped), usage);
}

static cgroup_fill read_fill(const cgroup *group, bool keeps_mapped) {
    cgroup_fill fill = {{0, INFINITY}, {0, INFINITY}};
    for (size_t i = 0; i < group->depth; i++) {
        double limit = i ? as_limit(read_bytes(group->limit_files[i])) : cgroup_own_limit(group);
        if (group->version == 2)
            limit = fmin(limit, read_number_at(group->folders[i], "memory.high"));
        if (isinf(limit))
            continue;
        gauge level = {read_needed_bytes(group, i, keeps_mapped), limit};
        if (level.used / level.limit >= fill.fullest.used / fill.fullest.limit)
            fill.fullest = level;
        if (gauge_left(level) < gauge_left(fill.tightest))
            fill.tightest = level;
    }
    return fill;
}

cgroup_fill cgroup_read_fill(const cgroup *group) {
    return read_fill(group, false);
}

double cgroup_unused_room(const cgroup *group) {
    return fmax(gauge_left(read_fill(group, true).tightest), 0);
}

double cgroup_headroom(const cgroup *group) {
    return fmax(gauge_left(cgroup_read_fill(group).tightest), 0);
}

static bool is_same_folder(int folder, int other) {
    struct stat one;
    struct stat two;
    return fstat(folder, &one) == 0 && fstat(other, &two) == 0 && file_status_is_same(&one, &two);
}

bool cgroup_shares_limit(const cgroup *group, const cgroup *other) {
    for (size_t i = 0; i < group->depth; i++)
        for (size_t j = 0; j < other->depth; j++)
            if (is_same_folder(group->folders[i], other->folders[j]) &&
                isfinite(as_limit(read_bytes(group->limit_files[i]))))
                return true;
    return false;
}
