/* Bare clrwatch: a live list of processes. */
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/viewer.h"
#include "target/process_listing.h"
#include "tui/picker.h"

#include <stdlib.h>
#include <unistd.h>

#define POLL_MS 1500

typedef struct {
    viewer window;
    picker state;
    process_listing listed, fresh; /* the latter is the pool's while it lists them */
    picker_entry *entries;
    poller *listing;
    bool has_chosen;
} chooser;

static void list_processes(void *context) {
    ((chooser *)context)->fresh = process_listing_read();
}

static void on_listed(void *context) {
    chooser *self = context;
    process_listing_free(&self->listed);
    self->listed = self->fresh;
    self->fresh = (process_listing){0};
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
    poller_start(self->listing, POLL_MS);
}

static void free_fresh(void *context) {
    process_listing_free(&((chooser *)context)->fresh);
}

static void paint(void *context, frame *screen) {
    picker_draw(&((chooser *)context)->state, screen);
}

static void leave(void *context) {
    runner_finish(&((chooser *)context)->window.runner);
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
    chooser self = {.state.hint =
                        geteuid() ? "No .NET process is in sight; root also sees other users'. One "
                                    "that starts will show here."
                                  : "No .NET process is in sight. One that starts will show here."};
    viewer_init(&self.window, tty, (display_callbacks){&self, paint, on_key, leave});
    self.listing = poller_new(&self.window.runner.loop,
                              (poller_callbacks){&self, list_processes, on_listed, free_fresh});
    poller_start(self.listing, 0);
    viewer_run(&self.window);
    poller_free(self.listing);
    viewer_end(&self.window);
    process_listing_free(&self.listed);
    free(self.entries);
    if (!self.has_chosen)
        return 0;
    runner_restore_signals(&self.window.runner);
    return self.state.chosen_pid;
}
