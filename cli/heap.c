#include "analysis/type_name.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/errand.h"
#include "cli/messages.h"
#include "cli/result_file.h"
#include "cli/trace_file.h"
#include "output/heap_report.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define MOST_OTHER_MATCHES 5

typedef enum {
    AS_TEXT,
    AS_JSON,
    AS_CSV,
    AS_NETTRACE,
} heap_format;

const char *const heap_format_names[] = {"text", "json", "csv", "nettrace", NULL};
static void (*const format_writers[])(buffer *, const heap_report *) = {
    heap_add_text, heap_add_json, heap_add_csv};

typedef struct {
    const options *chosen;
    heap_format format;
    heap_summary *summary, *older;
    snapshot_job *job;
    buffer raw; /* of a file that is to be copied */
} heap_command;

static void add_to_walk(void *context, const nettrace *reader, const nettrace_event *event) {
    heap_walk_add(context, event, nettrace_get_header(reader)->pointer_size);
}

static heap_summary *read_snapshot(const char *path, bool keeps_graph, buffer *raw, error *err) {
    heap_walk *walk = heap_walk_new(keeps_graph);
    trace_ending ending;
    bool ok = trace_file_read(path, (trace_listener){walk, add_to_walk, raw, false, false}, &ending,
                              err) &&
              (heap_walk_objects(walk) || !ending.saw_end_mark || ending.lost_events ||
               fail(err, ERROR_BAD_INPUT, "%s is a trace with no heap snapshot in it", path) ||
               with_remedy(err, "'clrwatch heap -n NAME -o FILE.nettrace' takes one"));
    if (!ok) {
        heap_walk_free(walk);
        return NULL;
    }
    say_progress("analysing %s objects", format_grouped((double)heap_walk_objects(walk)).text);
    return heap_walk_finish(walk, (heap_ending){ending.lost_events, ending.saw_end_mark}, NULL);
}

static void on_taken(void *context, const dump_result *result, heap_summary *summary) {
    errand *task = context;
    heap_command *self = task->context;
    self->summary = summary;
    self->job = NULL;
    if (summary && self->format == AS_NETTRACE && !result_goes_to_stdout(self->chosen))
        say("wrote %s (%s)", result->path, format_size(result->bytes).text);
    if (summary)
        say("the target paused for %.0f ms", result->pause_ms);
    errand_finish(task, summary ? 0 : say_error(result->failure));
}

static void begin(errand *task, target *found) {
    heap_command *self = task->context;
    const options *chosen = self->chosen;
    bool to_stdout = result_goes_to_stdout(chosen);
    bool is_raw = self->format == AS_NETTRACE;
    say("taking a snapshot of %s (pid %d), which forces a gen 2 GC and pauses it meanwhile",
        found->who.name, found->process.pid);
    snapshot_options wanted = {.path = is_raw && !to_stdout ? chosen->output : NULL,
                               .fd = is_raw && to_stdout ? STDOUT_FILENO : -1,
                               .files = chosen->watch.captures.dump,
                               .buffer_mb = chosen->buffer_mb,
                               /* Else the next snapshot could meet our session, and get no walk. */
                               .lingers = true,
                               .keeps_graph = !(is_raw && to_stdout)};
    self->job = snapshot_take(found, &wanted, (snapshot_callbacks){task, errand_warn, on_taken});
}

static void cancel(errand *task) {
    snapshot_cancel(((heap_command *)task->context)->job);
}

static void on_stop(errand *task, bool insists) {
    if (!insists) {
        cancel(task);
        return;
    }
    messages_close();
    _exit(EXIT_NO_CAPTURE);
}

/* A runtime whose stream is not read cannot exit. */
static void on_suspend(errand *task) {
    if (snapshot_get_progress(((heap_command *)task->context)->job).stage != SNAPSHOT_ANALYSING)
        cancel(task);
}

static void on_beat(errand *task) {
    snapshot_progress progress = snapshot_get_progress(((heap_command *)task->context)->job);
    short_text objects = format_grouped((double)progress.objects);
    if (progress.stage == SNAPSHOT_WALKING)
        say_progress("the runtime is walking its heap");
    else if (progress.stage == SNAPSHOT_READING)
        say_progress("read %s objects", objects.text);
    else
        say_progress("analysing %s objects: %d%%", objects.text, progress.percent);
}

typedef enum {
    EXACTLY,
    IN_ANY_CASE,
    AS_NESTED, /* the runtime leaves its outer type out */
    IN_PART,
} likeness;

static bool is_called(const heap_type *type, const char *name, likeness how) {
    int (*compare)(const char *, const char *) = how == IN_ANY_CASE ? strcasecmp : strcmp;
    if (how == IN_PART)
        return strcasestr(type->name, name) || strcasestr(type->full_name, name);
    if (how == AS_NESTED)
        return strrchr(name, '.') && strcmp(type->full_name, strrchr(name, '.') + 1) == 0;
    return compare(type->name, name) == 0 || compare(type->full_name, name) == 0;
}

/* The first that matches. The next few go in `others`. */
static const heap_type *find_like(const heap_summary *summary, const char *name, likeness how,
                                  buffer *others) {
    const heap_type *found = NULL;
    for (size_t i = 0, count = 0; i < summary->type_count && count <= MOST_OTHER_MATCHES; i++) {
        if (!summary->types[i].count || !is_called(&summary->types[i], name, how))
            continue;
        if (count++)
            buffer_printf(others, "%s'%s'", others->size ? ", " : "; it also matches ",
                          summary->types[i].name);
        else
            found = &summary->types[i];
    }
    return found;
}

static const heap_type *find_type(const heap_summary *summary, const char *name) {
    buffer respelled = {0};
    buffer others = {0};
    type_name_add(&respelled, name, true);
    const heap_type *found = find_like(summary, name, EXACTLY, &others);
    for (likeness how = EXACTLY; how <= IN_PART && !found; how++) {
        found = find_like(summary, buffer_text(&respelled), how, &others);
        if (found && how != EXACTLY)
            say("taking '%s' for '%s'%s", name, found->name, buffer_text(&others));
    }
    spelling search = {.word = name};
    for (size_t i = 0; i < summary->type_count && !found; i++)
        spelling_offer(&search, summary->types[i].name);
    if (!found)
        say("the heap has no object of type '%s'", name);
    if (search.nearest)
        say("the nearest is '%s'", search.nearest);
    buffer_free(&respelled);
    buffer_free(&others);
    return found;
}

static int deliver(const heap_command *self) {
    const options *chosen = self->chosen;
    heap_report content = {self->summary, (size_t)chosen->top,
                           chosen->why ? find_type(self->summary, chosen->why) : NULL};
    buffer text = {0};
    int code = 0;
    /* A table of types must not pass for the paths that were asked for. */
    if (chosen->why && !content.why && (self->format == AS_CSV || self->format == AS_JSON))
        return EXIT_FAILED;
    if (self->format != AS_NETTRACE) {
        format_writers[self->format](&text, &content);
        code = result_deliver(chosen, &text);
    } else if (chosen->input) {
        code = result_deliver(chosen, &self->raw);
    }
    if (!chosen->input && !result_goes_to_stdout(chosen)) {
        buffer_truncate(&text, 0);
        heap_add_text(&text, &content);
        code |= print_result(&text);
    }
    buffer_free(&text);
    return code ? code : chosen->why && !content.why ? EXIT_FAILED : 0;
}

/* Against a snapshot that is too low, all growth is too high. */
static void compare(heap_summary *summary, const heap_summary *older) {
    heap_summary_diff(summary, older);
    if (!summary->complete || older->complete)
        return;
    summary->complete = false;
    snprintf(summary->shortfall, sizeof summary->shortfall, "of the older snapshot, %.170s",
             older->shortfall);
}

static int run(heap_command *self) {
    const options *chosen = self->chosen;
    error failure;
    if (!result_check(chosen, self->format == AS_NETTRACE, &failure) ||
        (chosen->older && !(self->older = read_snapshot(chosen->older, false, NULL, &failure))) ||
        (chosen->input &&
         !(self->summary = read_snapshot(
               chosen->input, true, self->format == AS_NETTRACE ? &self->raw : NULL, &failure))))
        return say_error(&failure);
    errand task = {.chosen = chosen,
                   .purpose = "a snapshot",
                   .context = self,
                   .gives_signals_back = true,
                   .begin = begin,
                   .on_stop = on_stop,
                   .on_suspend = on_suspend,
                   .on_beat = on_beat};
    if (!chosen->input && errand_run(&task) != 0)
        return task.code;
    if (self->older)
        compare(self->summary, self->older);
    int code = deliver(self);
    if (self->summary->complete)
        return code;
    say("the snapshot is incomplete: %s", self->summary->shortfall);
    if (strstr(self->summary->shortfall, "buffer"))
        say("take another with a larger --buffer-size, if the target has the memory");
    else if (!chosen->input)
        say("another snapshot may have been under way; take it again");
    return EXIT_NO_CAPTURE;
}

int command_heap(options *chosen) {
    error failure;
    int format = options_choose_format_or_extension(chosen, heap_format_names, &failure);
    if (format < 0)
        return say_error(&failure);
    if (!chosen->format && chosen->output && text_ends_with(chosen->output, ".gcdump")) {
        say("clrwatch does not write .gcdump files");
        say("write a .nettrace, which 'dotnet-gcdump convert' turns into one");
        return EXIT_USAGE;
    }
    heap_command self = {.chosen = chosen, .format = (heap_format)format};
    int code = run(&self);
    heap_summary_free(self.summary);
    heap_summary_free(self.older);
    buffer_free(&self.raw);
    return code;
}
