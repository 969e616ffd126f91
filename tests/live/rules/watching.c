#include "rules/watching.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static json_t *all_events(const child *watcher) {
    return json_parse_lines(child_stdout(watcher));
}

size_t count_events(const child *watcher, const char *kind) {
    return json_array_size(json_where(all_events(watcher), "event", kind));
}

json_t *await_event(child *watcher, const char *kind, size_t index) {
    WAIT_FOR(watcher, count_events(watcher, kind) > index);
    return json_array_get(json_where(all_events(watcher), "event", kind), index);
}

const char *event_kinds(const child *watcher) {
    json_t *events = all_events(watcher);
    const char *kinds = "";
    for (size_t i = 0; i < json_array_size(events); i++)
        kinds =
            format("%s%s%s", kinds, i ? " " : "", text_member(json_array_get(events, i), "event"));
    return kinds;
}

double unix_seconds(const json_t *event) {
    struct tm parts = {0};
    const char *fraction = strptime(text_member(event, "time"), "%Y-%m-%dT%H:%M:%S", &parts);
    CHECK(fraction && matches(fraction, "^\\.[0-9]{3}Z$"));
    return (double)timegm(&parts) + strtod(fraction, NULL);
}

double seconds_between(const json_t *earlier, const json_t *later) {
    return unix_seconds(later) - unix_seconds(earlier);
}

json_t *notes_of(const json_t *captured) {
    const char *path = text_member(captured, "path");
    return json_parse(read_file(format("%.*s.json", (int)(strlen(path) - strlen(".dmp")), path)));
}

void check_still_answers(const app *target) {
    child *collector = CLRWATCH("collect", "-p", target->pid, "-o", "-", QUICKLY);
    await_samples(collector, collector->stdout_path, HEAP, 1);
    EXPECT_CLEAN_STOP(collector);
    app_exit(target);
}
