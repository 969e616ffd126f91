/* Reads a process's usage again and again, through descriptors that stay open. */
#pragma once

#include "proc/cgroup.h"
#include "proc/usage.h"

typedef struct usage_reader usage_reader;

/* `target` must outlive the reader. */
usage_reader *usage_reader_new(const process *target);
void usage_reader_free(usage_reader *reader);

/* `parts` is a set of usage_part. CPU shares cover the time since they were last read, so the
 * first read has none. Fails once the process has gone. */
bool usage_reader_read(usage_reader *reader, unsigned parts, int64_t now_ns, process_usage *usage);

/* In bytes: the limit of a process that has no lower one. */
double usage_physical_memory(void);
