/* The .gcdump that `heap` reads, and the one that it writes where -o says. */
#pragma once

#include "analysis/heap/contents.h"
#include "cli/result_file.h"

/* By its content. False for stdin, and for what cannot be read. */
bool gcdump_file_is_one(const char *path);
heap_summary *gcdump_file_read(const char *path, bool keeps_graph, heap_store store, error *err);

/* Zero is one that was never begun. */
typedef struct {
    const options *chosen;
    bool is_open;
    result_writer writer;
} gcdump_result;

/* Before any work is done. */
bool gcdump_result_check(const options *chosen, error *err);
/* Nothing is opened until the store gets its graph. */
heap_store gcdump_result_store(gcdump_result *result, const options *chosen);
/* Gives the file its name. Returns the exit code, having said any failure. */
int gcdump_result_end(gcdump_result *result);
/* Removes a file that was not ended. */
void gcdump_result_discard(gcdump_result *result);
