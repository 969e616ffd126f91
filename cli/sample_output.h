/* Runs a watcher and writes its samples as lines: collect, and monitor without a terminal. */
#pragma once

#include "cli/options.h"
#include "cli/output_file.h"
#include "output/sample_writer.h"

/* By sample_format, for --format. The names end with NULL. */
extern const char *const sample_format_names[];
extern const char *const sample_format_extensions[];

/* Closes `file`, and returns the exit code. */
int sample_output_run(const options *chosen, const writer_config *config, output_file *file);
