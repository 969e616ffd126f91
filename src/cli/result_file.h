/* Where heap and trace put what they have found: stdout, or the file after -o. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

bool result_goes_to_stdout(const options *chosen);
/* Before any work is done. Raw bytes are kept from a terminal. */
bool result_check(const options *chosen, bool is_raw, error *err);
/* A file appears whole, with mode 0600. Returns the exit code. */
int result_deliver(const options *chosen, const buffer *content);
