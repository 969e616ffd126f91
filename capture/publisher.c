#include "capture/publisher.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/dump_plan.h"
#include "target/notice.h"

#include <math.h>
#include <stdlib.h>

void publisher_free(publisher *self) {
    recent_free(self->recent);
    buffer_free(&self->path);
}

static const char *begin(publisher *self, capture_notes notes, int number) {
    buffer suffix = {0};
    self->notes = notes;
    self->notes.time = clock_now();
    self->notes.type = self->options->dump_type;
    memcpy(self->notes.vitals, self->vitals, sizeof self->vitals);
    if (notes.cause.tag != CAUSE_RULE)
        buffer_add_text(&suffix, capture_cause_text(&notes.cause));
    if (number)
        buffer_printf(&suffix, "%d", number);
    destination_name_capture(&self->path, self->folder, notes.target.name, notes.target.pid,
                             self->notes.time.unix_ms, buffer_text(&suffix),
                             capture_extension(notes.kind, SOURCE_RUNTIME));
    buffer_free(&suffix);
    return self->path.data;
}

const char *publisher_begin(publisher *self, capture_kind kind, capture_cause cause, int number) {
    return begin(self, (capture_notes){.target = self->out->target, .kind = kind, .cause = cause},
                 number);
}

/* x.dmp and ".json" give x.json. A capture whose name was taken, such as x.dmp.1, keeps all of it.
 */
static void write_beside(const publisher *self, const char *extension, const buffer *content,
                         error *err) {
    const char *capture = self->path.data;
    buffer path = {0};
    buffer_add_text(&path, capture);
    if (text_ends_with(capture, capture_extension(self->notes.kind, self->notes.source)))
        buffer_truncate(&path, (size_t)(strrchr(capture, '.') - capture));
    buffer_add_text(&path, extension);
    *err = (error){0};
    destination_write(path.data, self->options->overwrite, buffer_span(content), err);
    buffer_free(&path);
}

static void write_notes(void *context) {
    publisher *self = context;
    buffer text = {0};
    capture_notes_encode(&text, &self->notes);
    write_beside(self, ".json", &text, &self->failures[0]);
    write_beside(self, RECORDING_EXTENSION, &self->recording, &self->failures[1]);
    buffer_free(&self->recording);
    buffer_free(&text);
    /* Room was made for an estimate, and none for a crash. */
    if (self->options->rotates)
        rotation_make_room(&(rotation_request){self->folder, self->options->most_bytes, 0,
                                               text_basename(self->path.data)},
                           &self->rotation);
}

static stream_event conclude(const publisher *self) {
    const capture_notes *notes = &self->notes;
    for (size_t i = 0; i < ARRAY_LEN(self->failures); i++)
        if (self->failures[i].code)
            notice_error(self->out, (stream_event){.kind = EVENT_WARNING}, &self->failures[i]);
    rotation_report(self->out, &self->rotation);
    return (stream_event){.kind = EVENT_CAPTURED,
                          .target = notes->target,
                          .rule = capture_cause_text(&notes->cause),
                          .path = notes->path,
                          .bytes = notes->bytes,
                          .pause_ms = notes->pause_ms,
                          .reason = notes->shortfall,
                          .capture = notes->kind,
                          .growth = notes->growth};
}

void publisher_announce(publisher *self, const stream_event *captured) {
    notice_event(self->out, *captured);
    hooks_run(&self->hooks, captured->path, captured->target.pid, captured->rule);
}

static void on_notes_written(void *context) {
    publisher *self = context;
    stream_event captured = conclude(self);
    self->on_published(self->context, &captured);
}

static void note_result(publisher *self, const capture_result *result) {
    buffer_truncate(&self->path, 0);
    buffer_add_text(&self->path, result->path);
    self->notes.path = self->path.data;
    self->notes.source = result->source;
    self->notes.moment = result->moment;
    self->notes.bytes = result->bytes;
    self->notes.pause_ms = result->pause_ms;
    text_copy(self->shortfall, sizeof self->shortfall, result->shortfall ? result->shortfall : "");
    self->notes.shortfall = result->shortfall ? self->shortfall : NULL;
    recent_encode(self->recent, &self->recording);
}

void publisher_publish(publisher *self, const capture_result *result, const heap_growth *growth,
                       published_callback on_published, void *context) {
    note_result(self, result);
    self->notes.growth = growth;
    self->on_published = on_published;
    self->context = context;
    loop_offload(self->hooks.loop, write_notes, on_notes_written, self);
}

void publisher_report_miss(const publisher *self, capture_status status, const error *failure) {
    notice_error(self->out,
                 (stream_event){.kind = status == CAPTURE_SKIPPED ? EVENT_SKIPPED : EVENT_FAILED,
                                .rule = capture_cause_text(&self->notes.cause),
                                .capture = self->notes.kind},
                 failure);
}

/* ERROR_IO means that the file may be a whole dump, and is still there. */
static error_code collect_crash(publisher *self, const staging_dir *crashes, const char *file,
                                target_label crashed, uid_t owner) {
    capture_notes notes = {.target = crashed, .kind = CAPTURE_OF_DUMP, .cause.tag = CAUSE_CRASH};
    capture_result result = {.source = SOURCE_RUNTIME, .pause_ms = NAN};
    destination place;
    if (destination_open(&place, begin(self, notes, 0), self->options->overwrite,
                         &result.failure) &&
        dump_plan_finish(&place, crashes, file, owner, INFINITY, &result.bytes, &result.failure)) {
        result.path = place.path.data;
        result.moment = core_file_find_moment(result.path);
        note_result(self, &result);
        write_notes(self);
        stream_event captured = conclude(self);
        publisher_announce(self, &captured);
    } else {
        if (result.failure.code == ERROR_IO)
            error_set_remedy(&result.failure, "the dump is left as %s/%s/%s", self->folder,
                             crashes->name, file);
        publisher_report_miss(self, CAPTURE_FAILED, &result.failure);
    }
    destination_close(&place);
    return result.failure.code;
}

bool publisher_collect_crashes(publisher *self, staging_dir *crashes, const char *name,
                               uid_t owner) {
    DIR *listing = file_list_at(crashes->folder, ".");
    if (!listing)
        return true;
    bool has_missed = false;
    bool has_left = false;
    target_label crashed = self->out->target;
    crashed.name = crashed.name ? crashed.name : name;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (entry->d_name[strspn(entry->d_name, "0123456789")])
            continue;
        crashed.pid = (int)strtol(entry->d_name, NULL, 10);
        error_code code = collect_crash(self, crashes, entry->d_name, crashed, owner);
        has_missed |= code != ERROR_NONE;
        has_left |= code == ERROR_IO;
    }
    closedir(listing);
    if (has_left)
        staging_dir_forget(crashes);
    return !has_missed;
}
