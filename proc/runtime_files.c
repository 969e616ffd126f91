#include "proc/runtime_files.h"

#include "base/file.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static void note_library(const process *target, const char *folder, runtime_files *files) {
    static const char framework[] = "/Microsoft.NETCore.App/";
    text_copy(files->folder, sizeof files->folder, root_inner_path(target, folder));
    const char *version = strstr(folder, framework);
    if (version && !strchr(version + strlen(framework), '/'))
        text_copy(files->version, sizeof files->version, version + strlen(framework));
}

static double readable_size(const char *line) {
    char *at = NULL;
    uint64_t start = strtoull(line, &at, 16);
    uint64_t end = *at == '-' ? strtoull(at + 1, &at, 16) : start;
    return text_starts_with(at, " r") ? (double)(end - start) : 0;
}

void runtime_files_read(const process *target, runtime_files *files) {
    *files = (runtime_files){0};
    int fd = openat(target->folder, "maps", O_RDONLY | O_CLOEXEC);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps) {
        file_close(&fd);
        return;
    }
    files->readable = true;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        files->readable_bytes += readable_size(line);
        char *path = strchr(line, '/');
        files->has_core_library |= path && strstr(path, "/System.Private.CoreLib.dll");
        if (!path || files->folder[0])
            continue;
        char *library = strstr(path, "/libcoreclr.so");
        if (library || text_starts_with(path, "/memfd:doublemapper"))
            files->is_dotnet = true;
        if (library) {
            library[library == path] = '\0';
            note_library(target, path, files);
        }
    }
    free(line);
    fclose(maps);
}
