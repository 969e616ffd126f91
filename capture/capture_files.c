/* Names each capture, writes what stands beside it, and reports it. */
#include "base/file.h"
#include "capture/capture_state.h"
#include "target/notice.h"

#include <math.h>
#include <stdlib.h>

const char baseline_rule[] = "baseline";
const char manual_rule[] = "manual";

void capture_warn(void *context, const error *warning) {
    notice_error(((captures *)context)->out, (stream_event){.kind = EVENT_WARNING}, warning);
}

void capture_describe(captures *taker, int pid, const char *suffix) {
    dump_notes *notes = &taker->notes;
    notes->target = taker->out->target;
    notes->target.pid = pid;
    if (!notes->target.name)
        notes->target.name = taker->fallback_name;
    notes->time = clock_now();
    notes->type = taker->config.dump.type;
    memcpy(notes->vitals, taker->vitals, sizeof notes->vitals);
    destination_name_capture(&taker->path, taker->config.folder, notes->target.name, pid,
                             notes->time.unix_ms, suffix, capture_methods[notes->kind].extension);
}

dump_options capture_options(const captures *taker) {
    dump_options options = taker->config.dump;
    options.most_bytes = fmax(options.most_bytes - taker->turns->bytes_taken, 0);
    /* The run did not start with dumps in mind, so nothing has made their folder. */
    if (!captures_are_wanted(&taker->config))
        options.folder_to_make = taker->config.folder;
    return options;
}

static void write_notes(void *context) {
    captures *taker = context;
    const char *capture = taker->notes.path;
    bool overwrite = taker->config.dump.overwrite;
    buffer text = {0};
    dump_notes_encode(&text, &taker->notes);
    taker->notes_failure.code = taker->recording_failure.code = ERROR_NONE;
    destination_write_beside(capture, ".json", overwrite, buffer_span(&text),
                             &taker->notes_failure);
    destination_write_beside(capture, RECORDING_EXTENSION, overwrite,
                             buffer_span(&taker->recording), &taker->recording_failure);
    buffer_free(&taker->recording);
    buffer_free(&text);
}

static void announce(captures *taker) {
    const dump_notes *notes = &taker->notes;
    if (taker->notes_failure.code)
        capture_warn(taker, &taker->notes_failure);
    if (taker->recording_failure.code)
        capture_warn(taker, &taker->recording_failure);
    taker->turns->bytes_taken += notes->bytes;
    notice_event(taker->out, (stream_event){.kind = EVENT_CAPTURED,
                                            .rule = notes->rule,
                                            .path = notes->path,
                                            .bytes = notes->bytes,
                                            .pause_ms = notes->pause_ms,
                                            .reason = notes->shortfall,
                                            .capture = notes->kind,
                                            .growth = notes->growth});
    hooks_run(&taker->hooks, notes->path, notes->target.pid, notes->rule);
}

static void on_notes_written(void *context) {
    captures *taker = context;
    if (taker->notes.rule == baseline_rule)
        taker->kinds[taker->notes.kind].baseline_taken = true;
    else if (taker->notes.rule == manual_rule)
        taker->manual_dumps_taken++;
    else
        taker->kinds[taker->notes.kind].taken++;
    announce(taker);
    capture_end(taker, CAPTURE_TAKEN);
}

static void report_miss(const captures *taker, event_kind kind, const error *failure) {
    notice_error(
        taker->out,
        (stream_event){.kind = kind, .rule = taker->notes.rule, .capture = taker->notes.kind},
        failure);
}

void capture_conclude(captures *taker, const dump_result *result) {
    if (result->status != DUMP_WRITTEN) {
        report_miss(taker, result->status == DUMP_SKIPPED ? EVENT_SKIPPED : EVENT_FAILED,
                    result->failure);
        capture_end(taker, result->over_cap ? CAPTURE_OUT_OF_BYTES : CAPTURE_MISSED);
        return;
    }
    buffer_truncate(&taker->path, 0);
    buffer_add_text(&taker->path, result->path);
    taker->notes.path = taker->path.data;
    taker->notes.bytes = result->bytes;
    taker->notes.pause_ms = result->pause_ms;
    recent_encode(taker->recent, &taker->recording);
    loop_offload(taker->loop, write_notes, on_notes_written, taker);
}

/* False if the file may be a whole dump, and is still there. */
static bool collect_crash(captures *taker, const staging_dir *crashes, const char *file,
                          uid_t owner) {
    taker->notes = (dump_notes){.rule = "crash", .threshold = NAN, .value = NAN, .pause_ms = NAN};
    capture_describe(taker, (int)strtol(file, NULL, 10), taker->notes.rule);
    destination place;
    error failure = {0};
    if (destination_open(&place, taker->path.data, taker->config.dump.overwrite, &failure) &&
        dump_plan_finish(&place, crashes, file, owner, INFINITY, &taker->notes.bytes, &failure)) {
        taker->notes.path = place.path.data;
        recent_encode(taker->recent, &taker->recording);
        write_notes(taker);
        announce(taker);
    } else {
        taker->missed_crash = true;
        if (failure.code == ERROR_IO)
            error_set_remedy(&failure, "the dump is left as %s/%s/%s", taker->config.folder,
                             crashes->name, file);
        report_miss(taker, EVENT_FAILED, &failure);
    }
    destination_close(&place);
    return failure.code != ERROR_IO;
}

void captures_collect_crashes(captures *taker, staging_dir *crashes, const char *name,
                              uid_t owner) {
    DIR *listing = file_list_at(crashes->folder, ".");
    if (!listing)
        return;
    bool all_gone = true;
    taker->fallback_name = name;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (!entry->d_name[strspn(entry->d_name, "0123456789")])
            all_gone &= collect_crash(taker, crashes, entry->d_name, owner);
    closedir(listing);
    if (!all_gone)
        staging_dir_forget(crashes);
}
