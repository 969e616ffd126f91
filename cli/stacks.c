#include "analysis/stacks/sampled.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/dump_input.h"
#include "cli/messages.h"
#include "cli/oneshot.h"
#include "cli/result_file.h"
#include "memory/stacks_source.h"
#include "output/stacks_report.h"

#include <stdio.h>

/* Long enough for a first sample on a busy machine. Each sample suspends the runtime. */
#define SAMPLING_S 0.2

static void (*const format_writers[])(buffer *, const stack_summary *,
                                      const char *) = {stacks_add_text, stacks_add_json};

typedef struct {
    const options *chosen;
    stack_summary *summary; /* NULL after a failure */
    char subject[300];
} stacks_command;

static void on_captured(oneshot *shot, const capture_result *result) {
    stacks_command *self = shot->context;
    self->summary = stacks_from_profile(result->profile);
    profile_free(result->profile);
    say("the runtime's sampler shows no locks, exceptions, async methods or names of threads; for "
        "those, use --source memory, or run 'clrwatch dump' and then 'clrwatch stacks DUMP' (.NET "
        "8 and later)");
}

static void begin(oneshot *shot, target *found) {
    stacks_command *self = shot->context;
    capture_request request = result_request(self->chosen, CAPTURE_OF_TRACE, false);
    request.profile = (profile_options){PROFILE_CPU, .keeps_waiting = true, .keeps_courses = true};
    request.duration_s = SAMPLING_S;
    snprintf(self->subject, sizeof self->subject, "%s (pid %d)", found->who.name,
             found->process.pid);
    error failure;
    if (capture_check_runtime(found, &request, &failure))
        oneshot_capture(shot, request);
    else
        oneshot_finish(shot, &failure);
}

static int sample_target(stacks_command *self) {
    return oneshot_run(&(oneshot){.chosen = self->chosen,
                                  .purpose = "sample",
                                  .context = self,
                                  .begin = begin,
                                  .on_captured = on_captured,
                                  .gives_signals_back = true});
}

static int read_dump(stacks_command *self) {
    const options *chosen = self->chosen;
    dump_input input = {0};
    error failure;
    int code = dump_input_open(&input, chosen);
    if (code)
        return code;
    if (chosen->input)
        text_copy(self->subject, sizeof self->subject, text_basename(chosen->input));
    else
        snprintf(self->subject, sizeof self->subject, "%s (pid %d)", input.name, input.pid);
    self->summary = stacks_source_read(input.clr, chosen->show_values, &failure);
    dump_input_close(&input);
    return self->summary ? 0 : say_error(&failure);
}

static int deliver(const stacks_command *self) {
    buffer text = {0};
    format_writers[self->chosen->format](&text, self->summary, self->subject);
    int code = result_deliver(self->chosen, &text);
    buffer_free(&text);
    if (!self->summary->shortfall[0])
        return code;
    say("the result is incomplete: %s", self->summary->shortfall);
    return code ? code : EXIT_NO_CAPTURE;
}

int command_stacks(options *chosen) {
    error failure;
    if (!result_check(chosen, false, &failure))
        return say_error(&failure);
    stacks_command self = {.chosen = chosen};
    int code_of_source =
        chosen->input || options_read_memory(chosen) ? read_dump(&self) : sample_target(&self);
    int code = self.summary ? deliver(&self) : 0;
    stack_summary_free(self.summary);
    return code ? code : code_of_source;
}
