#include "proc/fields.h"

#include "base/file.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

bool fields_read(int fd, char *text, size_t size) {
    ssize_t count = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    text[count > 0 ? count : 0] = '\0';
    return count > 0;
}

bool fields_read_at(int folder, const char *path, char *text, size_t size) {
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    bool ok = fields_read(fd, text, size);
    file_close(&fd);
    return ok;
}

const char *fields_find(const char *text, const char *key) {
    size_t length = strlen(key);
    const char *line = text;
    while (length && (line[0] != key[0] || strncmp(line, key, length) != 0)) {
        line = strchr(line, '\n');
        if (!line)
            return NULL;
        line++;
    }
    for (line += length; *line == ' ' || *line == '\t';)
        line++;
    return line;
}

double fields_number(const char *text, const char *key) {
    const char *value = fields_find(text, key);
    return value ? (double)strtoull(value, NULL, 10) : NAN;
}

bool fields_parse_stat(const char *text, process_stat *stat) {
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        MINOR_FAULTS = 10,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        START_TIME = 22,
        EXIT_STATUS = 52,
        FLAG_FORKED_WITHOUT_EXEC = 0x00000040,
        FLAG_KERNEL_THREAD = 0x00200000,
    };
    /* The name before it may hold spaces and parentheses. */
    const char *at = strrchr(text, ')');
    if (!at || at[1] != ' ' || !at[2])
        return false;
    *stat = (process_stat){.state = at[2], .exit_status = -1};
    at += 3;
    uint64_t flags = 0;
    for (int field = STATE + 1; field <= EXIT_STATUS; field++) {
        char *end = NULL;
        uint64_t value = strtoull(at, &end, 10);
        if (end == at && field <= START_TIME)
            return false;
        if (end == at)
            break;
        at = end;
        if (field == PARENT)
            stat->parent = (int)value;
        else if (field == FLAGS)
            flags = value;
        else if (field == MINOR_FAULTS)
            stat->page_faults = value;
        else if (field == USER_TIME)
            stat->cpu_ticks = stat->user_ticks = value;
        else if (field == SYSTEM_TIME)
            stat->cpu_ticks += value;
        else if (field == START_TIME)
            stat->start_ticks = value;
        else if (field == EXIT_STATUS && value <= UINT16_MAX)
            stat->exit_status = (int)value;
    }
    stat->kernel_thread = flags & FLAG_KERNEL_THREAD;
    stat->forked_without_exec = flags & FLAG_FORKED_WITHOUT_EXEC;
    return true;
}
