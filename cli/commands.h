/* The commands. Each returns the exit code, having said what there is to say. */
#pragma once

#include "cli/options.h"

int command_ps(options *chosen);
int command_monitor(options *chosen);
int command_investigate(options *chosen);
int command_report(options *chosen);
int command_replay(options *chosen);
int command_heap(options *chosen);
int command_inspect(options *chosen);
int command_stacks(options *chosen);
int command_trace(options *chosen);
int command_collect(options *chosen);
int command_watch(options *chosen);
int command_dump(options *chosen);
int command_perfmap(options *chosen);
int command_export(options *chosen);
int command_serve(options *chosen);
int command_completion(options *chosen);

/* What --format takes, or for WORD_COMMANDS the first word. Each list ends with NULL. */
extern const char *const shell_names[];
extern const char *const text_or_json_names[];
extern const char *const event_format_names[];
extern const char *const report_format_names[];
extern const char *const heap_format_names[];
extern const char *const trace_format_names[];

/* Lets the user choose a process: gives its pid, 0 if none was, and -1 without a terminal. */
int pick_process(void);

typedef struct {
    const char *name;
    command_id id;
    int (*run)(options *chosen);
    const char *const *choices;
    const char *summary, *usage, *examples;
} command_info;

/* Ends with a NULL name. */
extern const command_info command_table[];

/* NULL if there is none. */
const command_info *command_named(const char *name);
