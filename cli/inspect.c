#include "cli/commands.h"
#include "cli/dump_input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "memory/inspect_source.h"
#include "output/inspect_report.h"

typedef struct {
    dump_input input;
    inspect_request request;
    inspection *found;
    error failure;
} inspect_command;

static void inspect(void *context, atomic_int *percent) {
    inspect_command *self = context;
    self->request.percent = percent;
    self->found = inspect_memory(self->input.clr, &self->request, &self->failure);
}

static int deliver(const options *chosen, const inspection *found) {
    buffer text = {0};
    (chosen->format ? inspect_add_json : inspect_add_text)(&text, found);
    int code = result_deliver(chosen, &text);
    buffer_free(&text);
    if (found->has_used_files)
        say("the dump lacks some IL, so it came from the assemblies at their paths on this "
            "machine");
    if (!found->shortfall.size)
        return code;
    say("the result is incomplete: %s", found->shortfall.data);
    if (found->unread.count)
        say("a dump of --type full has all IL that came from a file");
    return code ? code : EXIT_NO_CAPTURE;
}

int command_inspect(options *chosen) {
    inspect_command self = {
        .request = {.what = chosen->what,
                    .depth = chosen->has_depth ? chosen->depth : INSPECT_DEFAULT_DEPTH,
                    .top = (size_t)chosen->top,
                    .uses = chosen->uses}};
    if (!inspect_check(&self.request, &self.failure) || !result_check(chosen, false, &self.failure))
        return say_error(&self.failure);
    int code = dump_input_open(&self.input, chosen);
    if (code)
        return code;
    run_with_progress("reading the dump", inspect, &self);
    dump_input_close(&self.input);
    code = self.found ? deliver(chosen, self.found) : say_error(&self.failure);
    inspection_free(self.found);
    return code;
}
