#include "stacks/stuck.h"

app stuck_start(int runtime, bool is_server_gc, const char *const *commands) {
    app stuck = app_start((app_options){
        .name = "Stuck",
        .runtime = runtime,
        .environment = WORDS(format("DOTNET_gcServer=%d", is_server_gc), SMALL_STACKS)});
    for (size_t i = 0; commands[i]; i++)
        app_do(&stuck, commands[i]);
    return stuck;
}

json_t *stacks_report(child *run) {
    json_t *report = json_parse(child_stdout(EXPECT_EXIT(run, DONE)));
    CHECK(json_is_true(json_object_get(report, "complete")));
    return report;
}

double thread_named(const json_t *report, const char *name) {
    json_t *found = json_where(json_object_get(report, "threads"), "name", name);
    CHECK_MSG(json_array_size(found) == 1, "%zu threads are named %s", json_array_size(found),
              name);
    return number_member(json_array_get(found, 0), "id");
}

json_t *group_of_thread(const json_t *report, double id) {
    const json_t *groups = json_object_get(report, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *threads = json_object_get(json_array_get(groups, i), "threads");
        for (size_t k = 0; k < json_array_size(threads); k++)
            if (json_number_value(json_array_get(threads, k)) == id)
                return json_array_get(groups, i);
    }
    FAIL("thread %.0f is in no group", id);
}

const char *frames_of(const json_t *item, bool only_the_apps) {
    const json_t *frames = json_object_get(item, "frames");
    const char *names = "";
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (!only_the_apps || json_is_true(json_object_get(json_array_get(frames, i), "app")))
            names = format("%s%s ", names, text_member(json_array_get(frames, i), "name"));
    return names;
}

json_t *item_with_frames(const json_t *report, const char *list, const char *frames) {
    const json_t *items = json_object_get(report, list);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (equal(frames_of(json_array_get(items, i), true), frames))
            return json_array_get(items, i);
    FAIL("none of the %s has the frames %s", list, frames);
}
