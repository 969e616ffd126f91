/* Every static, and the fields of an object of each type, beside ClrMD's. There are thousands, so
 * they are asked of the library rather than of the program. */
#include "cli/dump_input.h"
#include "inspect/values.h"
#include "memory/inspect_source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool agrees(const value_node *ours, const json_t *theirs) {
    const char *address = json_string_value(json_object_get(theirs, "address"));
    const char *value = json_string_value(json_object_get(theirs, "value"));
    const char *real = json_string_value(json_object_get(theirs, "real"));
    const json_t *count = json_object_get(theirs, "count");
    if (ours->kind <= VALUE_UNSET || ours->thread != number_member(theirs, "thread"))
        return false;
    if (real) {
        bool is_single = equal(ours->type, "System.Single");
        return equal(real, ours->text) ||
               (is_single ? strtof(real, NULL) == strtof(ours->text, NULL)
                          : strtod(real, NULL) == strtod(ours->text, NULL));
    }
    return (!address || ours->address == strtoull(address, NULL, 16)) &&
           (!value || (ours->text && equal(ours->text, value))) &&
           (!count || (double)ours->count == json_number_value(count)) &&
           (!json_object_get(theirs, "enum") || ours->kind == VALUE_ENUM);
}

/* Empty if it agrees. Several assemblies may have a class of one name, and a thread static has
 * several values. */
static const char *difference(clr_runtime *clr, const json_t *theirs) {
    error failure;
    inspection *found = inspect_memory(
        clr, &(inspect_request){.what = text_member(theirs, "what"), .top = 1}, &failure);
    if (!found)
        return format("%s", failure.cause);
    const value_list *values = found->statics.count ? &found->statics : &found->objects;
    const char *verdict = "no value";
    for (size_t i = 0; i < values->count && *verdict; i++) {
        const value_node *ours = &values->items[i];
        verdict = agrees(ours, theirs)
                      ? ""
                      : format("kind %d, 0x%llx, %s", ours->kind, (unsigned long long)ours->address,
                               ours->text ? ours->text : "");
    }
    inspection_free(found);
    return verdict;
}

static void compare_dump(const char *dump) {
    const json_t *lines = json_parse_lines(run_oracle(WORDS("Fields", dump)));
    dump_input input;
    CHECK(dump_input_open_file(&input, dump, &(error){0}));
    const char *faults = "";
    size_t statics = 0, wrong = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *theirs = json_array_get(lines, i);
        const char *verdict = difference(input.clr, theirs);
        statics += strncmp(text_member(theirs, "what"), "0x", 2) != 0;
        if (*verdict && wrong++ < 20)
            faults = format("%s\n%s: %s", faults, json_dumps(theirs, 0), verdict);
    }
    dump_input_close(&input);
    unlink(dump);
    CHECK_MSG(!wrong, "%zu of %zu differ:%s", wrong, json_array_size(lines), faults);
    CHECK_MSG(statics > 200 && json_array_size(lines) - statics > 500, "%zu statics of %zu",
              statics, json_array_size(lines));
}

static void compare_values(int runtime, bool is_server_gc, const char *type) {
    app values =
        app_start((app_options){.name = "Values",
                                .runtime = runtime,
                                .environment = WORDS(format("DOTNET_gcServer=%d", is_server_gc))});
    compare_dump(dump_process(values.pid, type));
}

LIVE_TEST(inspect_fields, agree_with_clrmd) {
    compare_values(10, false, "heap");
}

static void check_every_kind(int runtime) {
    for (int kind = 0; kind < 4; kind++)
        compare_values(runtime, kind & 1, kind & 2 ? "full" : "heap");
}

ON(full_inspect_fields, every_kind, 7)
ON(full_inspect_fields, every_kind, 8)
ON(full_inspect_fields, every_kind, 9)
ON(full_inspect_fields, every_kind, 10)
ON(full_inspect_fields, every_kind, 11)

static void compare_process(const char *pid) {
    const char *dump = dump_process(pid, "heap");
    while (contains(PEEK("heap", dump, "--all"), "during a GC"))
        dump_process(pid, "heap");
    compare_dump(dump);
}

static void check_web_app_under_load(int runtime) {
    compare_process(web_start_under_load(runtime));
}

ON(full_inspect_fields, web_app_under_load, 8)
ON(full_inspect_fields, web_app_under_load, 10)
ON(full_inspect_fields, web_app_under_load, 11)

LIVE_TEST(full_inspect_fields, of_powershell) {
    compare_process(powershell_start());
}
