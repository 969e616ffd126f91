/* The .NET runtime that a process has mapped, from /proc/PID/maps and its executable. */
#pragma once

#include "base/label_sizes.h"
#include "proc/process.h"

#include <limits.h>

typedef struct {
    bool readable;         /* false for another user's process */
    bool is_dotnet;        /* a single-file app before .NET 7 does not show */
    bool is_native_aot;    /* compiled ahead of time, with its runtime in the executable */
    bool has_core_library; /* it is mapped once the runtime has been let start */
    char folder[PATH_MAX]; /* of libcoreclr.so, as the process sees it; empty if there is none */
    double readable_bytes; /* of all its mappings: what a full dump holds */
    char version[RUNTIME_VERSION_SIZE]; /* empty unless the folder is a shared framework's */
} runtime_files;

void runtime_files_read(const process *target, runtime_files *files);
