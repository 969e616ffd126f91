/* Runs a watcher and writes its samples as lines: collect, and monitor without a terminal. */
#pragma once

#include "cli/options.h"
#include "cli/output_file.h"
#include "output/sample_writer.h"

/* Closes `file`, and returns the exit code. */
int sample_output_run(const options *chosen, const writer_config *config, output_file *file);
