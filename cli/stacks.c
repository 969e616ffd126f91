#include "base/text.h"
#include "capture/pdb_files.h"
#include "cli/commands.h"
#include "cli/dump_input.h"
#include "cli/messages.h"
#include "cli/oneshot.h"
#include "cli/result_file.h"
#include "memory/stacks_source.h"
#include "output/stacks_report.h"

#include <stdio.h>

static void (*const format_writers[])(buffer *, const stack_summary *,
                                      const char *) = {stacks_add_text, stacks_add_json};

typedef struct {
    const options *chosen;
    stack_summary *summary; /* NULL after a failure */
    char subject[300];
} stacks_command;

static void on_captured(oneshot *shot, const capture_result *result) {
    stacks_command *self = shot->context;
    self->summary = result->stacks;
    if (result->source == SOURCE_MEMORY)
        say("the target paused for %.0f ms", result->pause_ms);
    else
        say("the runtime's sampler shows no locks, exceptions, async methods or names of threads; "
            "for those, run 'clrwatch dump' and then 'clrwatch stacks DUMP' (.NET 8 and later)");
}

static void announce(oneshot *shot, capture_source source) {
    if (source == SOURCE_MEMORY)
        say("copying the memory of %s, which pauses it",
            ((stacks_command *)shot->context)->subject);
}

static void begin(oneshot *shot, target *found) {
    stacks_command *self = shot->context;
    snprintf(self->subject, sizeof self->subject, "%s (pid %d)", found->who.name,
             found->process.pid);
    oneshot_capture(shot, capture_stacks_request(self->chosen->show_values));
}

static int read_target(stacks_command *self) {
    return oneshot_run(&(oneshot){.chosen = self->chosen,
                                  .purpose = "sample",
                                  .context = self,
                                  .can_use_memory = true,
                                  .begin = begin,
                                  .on_source = announce,
                                  .on_captured = on_captured,
                                  .gives_signals_back = true});
}

static int read_dump(stacks_command *self) {
    const options *chosen = self->chosen;
    dump_input input = {0};
    error failure;
    if (!dump_input_open_file(&input, chosen->input, &failure))
        return say_error(&failure);
    text_copy(self->subject, sizeof self->subject, text_basename(chosen->input));
    pdb_store *pdbs = pdb_files_open(NULL);
    self->summary = stacks_source_read(input.clr, pdbs, chosen->show_values, &failure);
    pdb_store_free(pdbs);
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
    int code_of_source = chosen->input ? read_dump(&self) : read_target(&self);
    int code = self.summary ? deliver(&self) : 0;
    stack_summary_free(self.summary);
    return code ? code : code_of_source;
}
