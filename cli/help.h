/* The texts of --help, made from the tables of commands, options and vitals. */
#pragma once

#include "cli/commands.h"

void help_overview(buffer *out);
void help_command(buffer *out, const command_info *command);

/* "vitals" or "rules"; false for anything else. */
bool help_topic(buffer *out, const char *topic);

/* Those that are not commands. Ends with NULL. */
extern const char *const help_topics[];
