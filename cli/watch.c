#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/watch_run.h"
#include "output/event_text.h"

#include <unistd.h>

typedef struct {
    watch_run run;
    bool as_json;
} event_output;

static void on_event(void *context, const stream_event *event) {
    event_output *output = context;
    if (!event_is_data(event) || event->kind == EVENT_EXITED)
        say_event(event);
    if (event_is_data(event))
        write_event(output->run.runner.data, event, output->as_json, &output->run.runner.lost_data);
}

const char *const event_format_names[] = {"text", "jsonl", NULL};

int command_watch(options *chosen) {
    watcher_config *config = &chosen->watch;
    if (!config->captures.triggers.rule_count && !config->captures.baseline &&
        !config->dump_on_crash) {
        say("watch needs a rule");
        say("add one such as --dump-when 'heap > 500MB'; 'clrwatch help rules' has more");
        return EXIT_USAGE;
    }
    config->also_needed = vitals_from(FROM_KERNEL);
    config->ends_when_spent = true;
    event_output output = {.as_json = chosen->format == 1};
    runner_init(&output.run.runner);
    runner_open_data(&output.run.runner, STDOUT_FILENO, "stdout", DATA_LINES);
    return watch_run_to_end(&output.run, chosen,
                            (frontend){.observer = {.context = &output, .on_event = on_event}});
}
