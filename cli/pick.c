/* Bare clrwatch: a live list of processes. */
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/viewer.h"
#include "target/process_listing.h"
#include "tui/picker.h"

#include <stdlib.h>
#include <unistd.h>

#define LOOK_AGAIN_MS 1500

typedef struct {
    viewer window;
    picker state;
    process_listing listed, fresh; /* the latter is the pool's while it looks */
    picker_entry *entries;
    timer *next_look; /* NULL once we leave */
    bool has_chosen;
} chooser;

static void look(void *context) {
    ((chooser *)context)->fresh = process_listing_read();
}

static void on_looked(void *context) {
    chooser *self = context;
    process_listing_free(&self->listed);
    self->listed = self->fresh;
    if (!self->next_look)
        return;
    self->entries = must_realloc(self->entries, self->listed.count + 1, sizeof *self->entries);
    for (size_t i = 0; i < self->listed.count; i++) {
        const listed_process *found = &self->listed.items[i];
        self->entries[i] =
            (picker_entry){found->pid,       found->who.name,       found->runtime,
                           found->user.text, found->container.text, found->who.command,
                           found->rss};
    }
    picker_show(&self->state, self->entries, self->listed.count);
    display_plan(self->window.shown, 0);
    timer_start(self->next_look, LOOK_AGAIN_MS);
}

static void start_looking(void *context) {
    loop_offload(&((chooser *)context)->window.loop, look, on_looked, context);
}

static void paint(void *context, frame *screen) {
    picker_draw(&((chooser *)context)->state, screen);
}

static void leave(void *context) {
    uv_stop(&((chooser *)context)->window.loop);
}

static void on_key(void *context, keypress key) {
    chooser *self = context;
    picker_outcome outcome = self->has_chosen ? PICKER_CHOSE : picker_press(&self->state, key);
    self->has_chosen = outcome == PICKER_CHOSE;
    if (outcome != PICKER_GOES_ON)
        leave(self);
}

int pick_process(void) {
    terminal *tty = terminal_open();
    if (tty && terminal_input(tty) < 0) {
        terminal_close(tty);
        tty = NULL;
    }
    if (!tty)
        return -1;
    signal_state before = signals_save();
    chooser self = {.state.hint =
                        geteuid() ? "No .NET process is in sight; root also sees other users'. One "
                                    "that starts will show here."
                                  : "No .NET process is in sight. One that starts will show here."};
    viewer_init(&self.window, tty, (display_callbacks){&self, paint, on_key, leave});
    self.next_look = timer_new(&self.window.loop, start_looking, &self);
    start_looking(&self);
    viewer_run(&self.window);
    timer_free(self.next_look);
    self.next_look = NULL;
    viewer_end(&self.window);
    process_listing_free(&self.listed);
    free(self.entries);
    if (!self.has_chosen)
        return 0;
    signals_restore(&before);
    return self.state.chosen_pid;
}
