#include "cli/heap_strings.h"

#include "cli/dump_input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "memory/strings_source.h"
#include "output/strings_report.h"

#include <unistd.h>

/* In the order of heap's formats. */
static void (*const format_writers[])(buffer *, const duplicate_list *) = {
    strings_add_text, strings_add_json, strings_add_csv};

typedef struct {
    dump_input input;
    size_t most;
    duplicate_list list;
} string_reading;

static bool check_input(const char *path, error *err) {
    if (path && (strcmp(path, "-") == 0 || access(path, R_OK) == 0) && !dump_input_is_dump(path))
        return fail(err, ERROR_USAGE,
                    "--strings needs a dump, and %s is none: a snapshot has no contents", path) ||
               with_remedy(err, "'clrwatch dump -n NAME' takes one");
    return true;
}

static void find_strings(void *context, atomic_int *percent) {
    string_reading *reading = context;
    reading->list =
        strings_from_memory(reading->input.clr, reading->most, STRINGS_TABLE_BITS, percent);
}

int heap_list_strings(const options *chosen) {
    size_t most = chosen->format ? STRINGS_DEFAULT_IN_DATA : STRINGS_DEFAULT_IN_TEXT;
    string_reading reading = {.most = chosen->top ? (size_t)chosen->top : most};
    error failure;
    if (!check_input(chosen->input, &failure))
        return say_error(&failure);
    int code = dump_input_open(&reading.input, chosen);
    if (code)
        return code;
    run_with_progress("comparing the strings", find_strings, &reading);
    dump_input_close(&reading.input);
    buffer text = {0};
    format_writers[chosen->format](&text, &reading.list);
    code = result_deliver(chosen, &text);
    if (reading.list.shortfall.size) {
        say("the result is incomplete: %s", reading.list.shortfall.data);
        code = code ? code : EXIT_NO_CAPTURE;
    }
    buffer_free(&text);
    duplicate_list_free(&reading.list);
    return code;
}
