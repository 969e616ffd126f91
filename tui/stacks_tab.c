/* The last report of the threads' stacks. */
#include "tui/tabs.h"

static const char *invitation(const view *state) {
    if (state->replay.is_on)
        return "A recording holds no stacks. 'clrwatch stacks DUMP' reads a dump.";
    if (state->source == VIEW_FROM_RUNTIME)
        return "Press w for where each thread is, by the runtime's sampler. That cannot see locks, "
               "exceptions or async calls.";
    return "Press w for where each thread is, with locks, deadlocks, exceptions and waiting async "
           "calls. It pauses the process while its memory is copied.";
}

void draw_stacks(view *state, frame *screen, area part) {
    if (state->stacks.report)
        draw_text_page(&state->stacks, screen, part);
    else
        draw_wrapped(screen, part, part.height > 3, STYLE_FAINT, invitation(state));
}
