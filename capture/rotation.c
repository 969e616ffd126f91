#include "capture/rotation.h"

#include "base/file.h"
#include "base/format.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/job.h"
#include "counters/recording/format.h"
#include "proc/fields.h"
#include "target/notice.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define TIME_SHAPE "-########T######Z-"

enum {
    MAX_NOTES = 65536,
    BLOCK_BYTES = 512,
    CAPTURE_FILE = 0,
    RECORDING_FILE,
    NOTES_FILE, /* goes last, since the capture is known by it */
    FILE_COUNT,
};

typedef struct {
    char *files[FILE_COUNT]; /* NULL for one that is missing */
    const char *time;
    int64_t written_ns;
    double bytes; /* of them all */
} kept_capture;

typedef struct {
    kept_capture *items;
    size_t count, capacity;
} capture_list;

static bool starts_with_time(const char *text) {
    for (const char *shape = TIME_SHAPE; *shape; shape++, text++)
        if (*shape == '#' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    return true;
}

/* As in "2.dmp", "manual1.heap.nettrace", and "crash.dmp.1" where the name was taken. */
static bool is_our_ending(const char *text) {
    const char *dot = text + strspn(text, "abcdefghijklmnopqrstuvwxyz");
    dot += strspn(dot, DIGITS);
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT && dot > text; kind++) {
        const char *extension = capture_extension(kind, SOURCE_RUNTIME);
        if (!text_starts_with(dot, extension))
            extension = capture_extension(kind, SOURCE_MEMORY);
        if (!text_starts_with(dot, extension))
            continue;
        const char *rest = dot + strlen(extension);
        return !*rest || (*rest == '.' && rest[1] && !rest[1 + strspn(rest + 1, DIGITS)]);
    }
    return false;
}

bool rotation_knows_name(const char *name, const char **time) {
    for (const char *at = strchr(name, '-'); at; at = strchr(at + 1, '-')) {
        *time = at + 1 + strspn(at + 1, DIGITS);
        if (*time > at + 1 && starts_with_time(*time) && is_our_ending(*time + strlen(TIME_SHAPE)))
            return true;
    }
    return false;
}

static bool is_our_file(int folder, const char *name, struct stat *status) {
    return fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status->st_mode) &&
           status->st_uid == geteuid();
}

static char *find_beside(int folder, const char *name, const char *extension, double *bytes) {
    const char *dot = strrchr(name, '.');
    size_t length = isdigit((unsigned char)dot[1]) ? strlen(name) : (size_t)(dot - name);
    buffer beside = {0};
    struct stat status;
    buffer_printf(&beside, "%.*s%s", (int)length, name, extension);
    if (is_our_file(folder, beside.data, &status)) {
        *bytes += (double)status.st_size;
        return buffer_release(&beside);
    }
    buffer_free(&beside);
    return NULL;
}

static bool notes_describe(int folder, const char *notes, const char *name, off_t size,
                           bool *may_have_holes) {
    char *text = must_alloc(MAX_NOTES);
    buffer wanted = {0};
    buffer_printf(&wanted, "%s\"", name);
    json_number_member(&wanted, "bytes", (double)size);
    buffer_add_char(&wanted, ',');
    fields_read_at(folder, notes, text, MAX_NOTES);
    const char *found = text_starts_with(text, "{\"version\":") ? strstr(text, wanted.data) : NULL;
    bool describes = found && found > text && (found[-1] == '/' || found[-1] == '"');
    *may_have_holes = strstr(text, ",\"source\":\"memory\",") != NULL;
    buffer_free(&wanted);
    free(text);
    return describes;
}

static void add_if_ours(capture_list *list, int folder, const char *name) {
    const char *time = NULL;
    struct stat status;
    if (!rotation_knows_name(name, &time) || !is_our_file(folder, name, &status))
        return;
    kept_capture found = {.written_ns = status.st_mtim.tv_nsec, .bytes = (double)status.st_size};
    found.written_ns += status.st_mtim.tv_sec % INT32_MAX * NS_PER_S;
    char *notes = find_beside(folder, name, ".json", &found.bytes);
    bool may_have_holes = false;
    if (!notes || !notes_describe(folder, notes, name, status.st_size, &may_have_holes)) {
        free(notes);
        return;
    }
    if (may_have_holes)
        found.bytes -= fmax((double)status.st_size - (double)status.st_blocks * BLOCK_BYTES, 0);
    found.files[NOTES_FILE] = notes;
    found.files[RECORDING_FILE] = find_beside(folder, name, RECORDING_EXTENSION, &found.bytes);
    found.files[CAPTURE_FILE] = must_strdup(name);
    found.time = found.files[CAPTURE_FILE] + (time - name);
    *(kept_capture *)ARRAY_PUSH(list) = found;
}

static int by_age(const void *left, const void *right) {
    const kept_capture *a = left;
    const kept_capture *b = right;
    int order = strncmp(a->time, b->time, strlen(TIME_SHAPE));
    return order ? order : (a->written_ns > b->written_ns) - (a->written_ns < b->written_ns);
}

static bool is_spared(const rotation_request *request, const kept_capture *capture) {
    return request->spared && strcmp(capture->files[CAPTURE_FILE], request->spared) == 0;
}

/* How many from the start of the list must go. None if even all would not do. */
static size_t count_to_delete(const rotation_request *request, const capture_list *list,
                              double kept_bytes, double free_bytes) {
    double freed = 0;
    size_t count = 0;
    for (; kept_bytes - freed + request->coming_bytes > request->most_bytes; count++) {
        if (count == list->count)
            return 0;
        freed += is_spared(request, &list->items[count]) ? 0 : list->items[count].bytes;
    }
    return free_bytes + freed >= request->coming_bytes ? count : 0;
}

static void delete_capture(int folder, const kept_capture *capture, rotation_result *result) {
    for (size_t i = 0; i < FILE_COUNT; i++) {
        if (capture->files[i] && unlinkat(folder, capture->files[i], 0) != 0 && errno != ENOENT) {
            error_set(&result->failure, ERROR_IO, "--rotate cannot delete %s: %s",
                      capture->files[i], strerror(errno));
            return;
        }
    }
    if (!result->count++)
        text_copy(result->oldest, sizeof result->oldest, capture->files[CAPTURE_FILE]);
    result->bytes += capture->bytes;
    result->kept_bytes -= capture->bytes;
}

void rotation_make_room(const rotation_request *request, rotation_result *result) {
    *result = (rotation_result){0};
    DIR *listing = file_list_at(AT_FDCWD, request->folder);
    if (!listing)
        return;
    int folder = dirfd(listing);
    capture_list list = {0};
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        add_if_ours(&list, folder, entry->d_name);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_age);
    for (size_t i = 0; i < list.count; i++)
        result->kept_bytes += list.items[i].bytes;
    size_t count = count_to_delete(request, &list, result->kept_bytes, file_free_bytes(folder));
    for (size_t i = 0; i < list.count; i++) {
        if (i < count && !result->failure.code && !is_spared(request, &list.items[i]))
            delete_capture(folder, &list.items[i], result);
        for (size_t file = 0; file < FILE_COUNT; file++)
            free(list.items[i].files[file]);
    }
    free(list.items);
    closedir(listing);
}

void rotation_report(const stream *out, const rotation_result *result) {
    if (result->count == 1)
        notice(out, EVENT_NOTE, "--rotate deleted %s (%s)", result->oldest,
               format_size(result->bytes).text);
    else if (result->count)
        notice(out, EVENT_NOTE, "--rotate deleted the %zu oldest captures, from %s on (%s)",
               result->count, result->oldest, format_size(result->bytes).text);
    if (result->failure.code)
        notice_error(out, (stream_event){.kind = EVENT_WARNING}, &result->failure);
}
