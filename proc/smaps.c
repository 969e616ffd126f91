#include "proc/smaps.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static mapping_backing backing_of(const char *name, bool is_shared) {
    if (!*name)
        return is_shared ? BACKING_OTHER : BACKING_NONE;
    if (strcmp(name, "[stack]") == 0)
        return BACKING_MAIN_STACK;
    if (strcmp(name, "[heap]") == 0 || text_starts_with(name, "[anon") ||
        strcmp(name, "/dev/zero") == 0 || strcmp(name, "/dev/zero (deleted)") == 0)
        return BACKING_OTHER;
    if (text_starts_with(name, "/memfd:doublemapper"))
        return BACKING_DOUBLE_MAPPER;
    if (text_ends_with(name, "/libclrgc.so") || text_ends_with(name, "/libclrgc.so (deleted)"))
        return BACKING_SEGMENTS_GC;
    return BACKING_FILE;
}

static bool parse_heading(const char *line, mapping *area) {
    enum {
        FIELDS_BEFORE_NAME = 4
    }; /* access, offset, device, inode */
    size_t digits = strspn(line, "0123456789abcdef");
    if (!digits || line[digits] != '-')
        return false;
    char *rest = NULL;
    uint64_t end = strtoull(line + digits + 1, &rest, 16);
    const char *access = rest + strspn(rest, " ");
    if (strcspn(access, " ") != 4)
        return false;
    const char *name = access;
    for (int field = 0; field < FIELDS_BEFORE_NAME; field++) {
        name += strcspn(name, " ");
        name += strspn(name, " ");
    }
    *area = (mapping){.start = strtoull(line, NULL, 16),
                      .end = end,
                      .backing = backing_of(name, access[3] == 's'),
                      .name = name,
                      .is_shared = access[3] == 's',
                      .accessible = !text_starts_with(access, "---"),
                      .executable = access[2] == 'x'};
    return true;
}

static void pass_on(smaps_parser *parser) {
    mapping area = parser->current;
    parser->current = (mapping){0};
    /* One that merged with its neighbour between two reads is listed again from its new start. */
    if (area.start < parser->reached)
        area.start = parser->reached;
    if (area.end <= area.start)
        return;
    if (area.bytes > mapping_size(&area))
        area.bytes = mapping_size(&area);
    parser->reached = area.end;
    parser->on_mapping(parser->context, &area);
}

static void take_line(smaps_parser *parser) {
    const char *line = parser->line;
    mapping *area = &parser->current;
    mapping next;
    parser->line[parser->length] = '\0';
    parser->length = 0;
    if (parse_heading(line, &next)) {
        pass_on(parser);
        *area = next;
        text_copy(parser->name, sizeof parser->name, next.name);
        area->name = parser->name;
    } else if (text_starts_with(line, "Rss:") || text_starts_with(line, "Swap:")) {
        area->bytes += strtoull(line + strcspn(line, ":") + 1, NULL, 10) * 1024;
    } else if (text_starts_with(line, "VmFlags:")) {
        area->undumped = strstr(line, " dd");
        area->unaccounted = strstr(line, " nr");
        area->no_huge_pages = strstr(line, " nh");
        area->holds_guard = strstr(line, " gu");
    }
}

void smaps_feed(smaps_parser *parser, const char *text, size_t size) {
    while (size) {
        const char *newline = memchr(text, '\n', size);
        size_t length = newline ? (size_t)(newline - text) : size;
        size_t room = sizeof parser->line - 1 - parser->length;
        size_t kept = length < room ? length : room;
        memcpy(parser->line + parser->length, text, kept);
        parser->length += kept;
        if (!newline)
            return;
        take_line(parser);
        text += length + 1;
        size -= length + 1;
    }
}

void smaps_finish(smaps_parser *parser) {
    take_line(parser);
    pass_on(parser);
}

bool smaps_read(smaps_parser *parser, int process_folder, const char *name) {
    char text[16 << 10];
    int fd = openat(process_folder, name, O_RDONLY | O_CLOEXEC);
    ssize_t count = -1;
    while (fd >= 0 && (count = read(fd, text, sizeof text)) > 0)
        smaps_feed(parser, text, (size_t)count);
    file_close(&fd);
    smaps_finish(parser);
    return count == 0;
}
