#include "capture/core_file.h"

#include "base/file.h"
#include "base/format.h"
#include "memory/clr/runtime.h"
#include "memory/image/core.h"

#include <elf.h>
#include <fcntl.h>
#include <math.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SEGMENTS (1U << 22)

typedef struct {
    bool is_64;
    uint64_t table_offset;
    uint32_t segment_count;
} core_layout;

static bool read_at(int fd, void *out, size_t size, uint64_t offset) {
    return offset < INT64_MAX / 2 && pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_layout(int fd, core_layout *layout) {
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!read_at(fd, &header, sizeof header, 0) ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 || header.wide.e_type != ET_CORE)
        return false;
    layout->is_64 = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    layout->table_offset = layout->is_64 ? header.wide.e_phoff : header.narrow.e_phoff;
    layout->segment_count = layout->is_64 ? header.wide.e_phnum : header.narrow.e_phnum;
    if (layout->segment_count != PN_XNUM)
        return layout->segment_count > 0;
    /* A count too large for its field is in the first section header. */
    uint64_t count_offset = layout->is_64 ? header.wide.e_shoff + offsetof(Elf64_Shdr, sh_info)
                                          : header.narrow.e_shoff + offsetof(Elf32_Shdr, sh_info);
    return read_at(fd, &layout->segment_count, sizeof layout->segment_count, count_offset);
}

/* Infinite if the file ends inside the table of segments. */
static double segment_end(int fd, const core_layout *layout, uint32_t index) {
    union {
        Elf32_Phdr narrow;
        Elf64_Phdr wide;
    } segment;
    size_t size = layout->is_64 ? sizeof segment.wide : sizeof segment.narrow;
    if (!read_at(fd, &segment, size, layout->table_offset + index * size))
        return INFINITY;
    return layout->is_64 ? (double)segment.wide.p_offset + (double)segment.wide.p_filesz
                         : (double)segment.narrow.p_offset + segment.narrow.p_filesz;
}

bool core_file_check(int fd, error *err) {
    struct stat status;
    core_layout layout;
    if (fstat(fd, &status) != 0 || !read_layout(fd, &layout) || layout.segment_count > MAX_SEGMENTS)
        return fail(err, ERROR_INCOMPLETE, "the dump is incomplete: it has no ELF core header");
    double size = (double)status.st_size;
    double needed = 0;
    for (uint32_t i = 0; i < layout.segment_count && isfinite(needed); i++)
        needed = fmax(needed, segment_end(fd, &layout, i));
    if (isinf(needed))
        return fail(err, ERROR_INCOMPLETE, "the dump is incomplete: it ends inside its headers");
    return size >= needed || fail(err, ERROR_INCOMPLETE, "the dump is incomplete: %s of %s",
                                  format_size(size).text, format_size(needed).text);
}

gc_moment core_file_find_moment(const char *path) {
    error unreadable;
    uint32_t is_moving = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    image *space = fd >= 0 ? core_open(fd, &unreadable) : NULL;
    uint64_t flag = space ? clr_find_gc_flag(space, &unreadable) : 0;
    bool is_known = flag && image_read(space, flag, &is_moving, sizeof is_moving);
    image_free(space);
    file_close(&fd);
    return !is_known ? MOMENT_UNKNOWN : is_moving ? MOMENT_IN_GC : MOMENT_CALM;
}
