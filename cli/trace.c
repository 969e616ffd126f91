#include "base/format.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/result_file.h"
#include "cli/trace_file.h"
#include "cli/trace_live.h"
#include "output/profile_report.h"

#include <strings.h>

typedef enum {
    AS_TEXT,
    AS_FOLDED,
    AS_SVG,
    AS_SPEEDSCOPE,
    AS_EVENTS,
    AS_NETTRACE,
} trace_format;

const char *const trace_format_names[] = {"text",   "folded",   "svg", "speedscope",
                                          "events", "nettrace", NULL};
static void (*const format_writers[])(buffer *, const profile_report *) = {
    [AS_TEXT] = profile_add_text,     [AS_FOLDED] = profile_add_folded,
    [AS_SVG] = profile_add_svg,       [AS_SPEEDSCOPE] = profile_add_speedscope,
    [AS_EVENTS] = profile_add_events,
};

static int choose_format(const options *chosen, error *err) {
    const char *dot = chosen->output && !chosen->format ? strrchr(chosen->output, '.') : NULL;
    if (dot && (strcasecmp(dot, ".json") == 0 || strcasecmp(dot, ".tsv") == 0))
        return strcasecmp(dot, ".json") == 0 ? AS_SPEEDSCOPE : AS_EVENTS;
    return options_choose_format_or_extension(chosen, trace_format_names, err);
}

/* `code` says whether the options or the trace are at fault. */
static bool check_has_stacks(trace_format format, profile_kind kind, error_code code, error *err) {
    if (format < AS_FOLDED || format > AS_SPEEDSCOPE ||
        (kind != PROFILE_GC && kind != PROFILE_NONE))
        return true;
    return fail(err, code, "%s is made of stacks, and %s none", trace_format_names[format],
                kind == PROFILE_GC ? "a gc profile has" : "this trace has") ||
           with_remedy(err, "use --format text or events, or --profile cpu, alloc or exceptions");
}

static void add_to_digest(void *context, const nettrace *reader, const nettrace_event *event) {
    profile_decoder_add(context, event, nettrace_get_header(reader)->pointer_size);
}

static live_trace read_trace(const char *path, profile_options wanted, buffer *raw) {
    live_trace traced = {0};
    profile_decoder *trace = profile_decoder_new(wanted);
    trace_ending ending;
    error failure;
    text_copy(traced.subject, sizeof traced.subject, text_basename(path));
    if (trace_file_read(
            path, (trace_listener){trace, add_to_digest, raw, wanted.kind != PROFILE_NONE, !raw},
            &ending, &failure)) {
        traced.found = profile_decoder_finish(trace, ending.lost_events, ending.saw_end_mark);
    } else {
        profile_decoder_free(trace);
        traced.code = say_error(&failure);
    }
    return traced;
}

static void warn_of_gaps(const profile *found) {
    if (found->is_cut)
        say("warning: the trace is cut short, and this is what it holds");
    if (found->lost_events)
        say("warning: %s events were lost, since the runtime's buffer overflowed",
            format_grouped((double)found->lost_events).text);
    if (found->guesses_waiting)
        say(".NET 9 does not say which threads run, so one that waits in a lock or in native code "
            "may count as running");
    if (found->waiting > 100 * found->nodes[0].total)
        say("%s samples of threads that wait or are in native code are left out; --all-threads "
            "keeps them",
            format_grouped(found->waiting).text);
    if (found->unnamed > found->nodes[0].total / 2)
        say("warning: most stacks have no names, which come with the rundown at the end of a "
            "trace");
}

/* Else it would pass for a process that does not allocate, or does not throw. */
static void warn_if_taken_otherwise(const profile *found) {
    if (found->kind <= PROFILE_GC && !(found->nodes[0].total + found->waiting > 0) &&
        !found->collection_count)
        say("warning: the file has no events for --profile %s, and may have been taken with "
            "another",
            profile_names[found->kind]);
}

static int deliver(const options *chosen, trace_format format, const live_trace *traced,
                   const buffer *raw) {
    profile_report content = {
        .found = traced->found, .subject = traced->subject, .top = (size_t)chosen->top};
    buffer text = {0};
    error failure;
    int code = 0;
    warn_of_gaps(traced->found);
    if (chosen->input)
        warn_if_taken_otherwise(traced->found);
    if (!check_has_stacks(format, traced->found->kind, ERROR_BAD_INPUT, &failure)) {
        code = say_error(&failure);
    } else if (format != AS_NETTRACE) {
        result_writer writer = result_begin(chosen);
        profile_report in_pieces = content;
        in_pieces.drain = result_add;
        in_pieces.context = &writer;
        format_writers[format](&text, &in_pieces);
        result_add(&writer, &text);
        code = result_end(&writer);
    } else if (chosen->input) {
        code = result_deliver(chosen, raw);
    }
    if (!chosen->input && !result_goes_to_stdout(chosen)) {
        profile_add_text(&text, &content);
        code |= print_result(&text);
    }
    buffer_free(&text);
    return code;
}

int command_trace(options *chosen) {
    error failure;
    int format = choose_format(chosen, &failure);
    if (format < 0 ||
        !check_has_stacks((trace_format)format, chosen->profile, ERROR_USAGE, &failure) ||
        !result_check(chosen, format == AS_NETTRACE, &failure))
        return say_error(&failure);
    profile_options wanted = {chosen->profile, chosen->all_threads, format == AS_SPEEDSCOPE};
    if (chosen->input && format >= AS_EVENTS)
        wanted.kind = PROFILE_NONE;
    buffer raw = {0};
    live_trace traced = chosen->input
                            ? read_trace(chosen->input, wanted, format == AS_NETTRACE ? &raw : NULL)
                            : trace_live(chosen, wanted, format == AS_NETTRACE);
    int code = traced.found ? deliver(chosen, (trace_format)format, &traced, &raw) : 0;
    profile_free(traced.found);
    buffer_free(&raw);
    return code ? code : traced.code;
}
