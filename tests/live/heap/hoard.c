#include "heap/hoard.h"

#include <string.h>

app hoard_start(int runtime, const char *const *commands) {
    app hoard = app_start((app_options){.name = "Hoard", .runtime = runtime});
    for (size_t i = 0; commands[i]; i++)
        app_do(&hoard, commands[i]);
    return hoard;
}

const char *save_snapshot(const app *target, const char *path) {
    EXPECT_EXIT(RUN_HEAP("-p", target->pid, "-o", path), DONE);
    return path;
}

json_t *complete_report(child *run) {
    json_t *report = json_parse(child_stdout(EXPECT_EXIT(run, DONE)));
    CHECK(json_is_true(json_object_get(report, "complete")));
    return report;
}

json_t *incomplete_report(child *run, const char *cause) {
    json_t *report = json_parse(child_stdout(EXPECT_EXIT_SAYING(run, NO_CAPTURE, cause)));
    CHECK(json_is_false(json_object_get(report, "complete")));
    return report;
}

json_t *type_named(const json_t *report, const char *name) {
    json_t *found = json_where(json_object_get(report, "types"), "name", name);
    CHECK_MSG(json_array_size(found) == 1, "%zu types are named %s", json_array_size(found), name);
    return json_array_get(found, 0);
}

double count_named(const json_t *report, const char *name) {
    return number_member(type_named(report, name), "count");
}

static void check_totals(const json_t *report) {
    const json_t *types = json_object_get(report, "types");
    double objects = 0;
    double bytes = 0;
    for (size_t i = 0; i < json_array_size(types); i++) {
        const json_t *type = json_array_get(types, i);
        objects += number_member(type, "count");
        bytes += number_member(type, "bytes");
        CHECK(number_member(type, "retained") >= number_member(type, "bytes"));
        CHECK(number_member(type, "retained") <= number_member(report, "bytes"));
    }
    CHECK(objects == number_member(report, "objects"));
    CHECK(bytes == number_member(report, "bytes"));
}

void check_planted(const json_t *report) {
    // The runtime names a nested type without the type around it. Sizes are those of 64 bits.
    static const struct {
        const char *name;
        double count, size;
    } planted[] = {
        {"Order", 1234, 32},    {"List<Order>", 11, 32}, {"Pair<int, Order[]>", 13, 24},
        {"Inner", 14, 24},      {"Slot<Order>", 15, 24}, {"Cell[]", 16, 64},
        {"Cell[,]", 17, 88},    {"Cell[,,]", 18, 240},   {"Cell[][]", 19, 64},
        {"Point[]", 20, 1624},  {"Größe", 21, 24},       {"Cell[][,]", 22, 40},
        {"Slab[]", 3, 1000024},
    };
    for (size_t i = 0; i < sizeof planted / sizeof *planted; i++) {
        const json_t *type = type_named(report, planted[i].name);
        double count = number_member(type, "count");
        double bytes = number_member(type, "bytes");
        CHECK_MSG(count == planted[i].count && bytes == count * planted[i].size,
                  "%s: %.0f objects of %.0f bytes in all", planted[i].name, count, bytes);
    }
    CHECK(equal(text_member(type_named(report, "List<Order>"), "full_name"),
                "System.Collections.Generic.List<Hoard.Order>"));
    CHECK(count_named(report, "Dictionary<string, List<Order>>") == 12);
    CHECK(count_named(report, "string") > 0 && count_named(report, "byte[]") > 0);
    check_totals(report);
}

static const char *run_peer(const char *tool, const char *const *arguments) {
    child *peer = child_start(
        concat_words(WORDS(dependency(tool)), arguments),
        (child_options){.environment = WORDS(format("DOTNET_ROOT=%s", dependency("sdk")))});
    CHECK(child_wait(peer) == 0);
    return child_stdout(peer);
}

const char *gcdump(const char *const *arguments) {
    return run_peer("tools/dotnet-gcdump", arguments);
}

void save_with_dotnet_trace(const app *target, const char *path) {
    run_peer("tools/dotnet-trace", WORDS("collect", "-p", target->pid, "--providers",
                                         "Microsoft-Windows-DotNETRuntime:0x1980001:5",
                                         "--duration", "00:00:01", "-o", path));
}

/* The columns are size, count and type. Numbers have thousands separators. */
double count_in_peer_report(const char *report, const char *type_pattern) {
    const char *at = line_matching(report, format("^ *[0-9,]+ +[0-9,]+  %s(  |$)", type_pattern));
    CHECK_MSG(*at, "dotnet-gcdump has no %s", type_pattern);
    at += strspn(at, " ");
    at += strcspn(at, " ");
    double count = 0;
    for (at += strspn(at, " "); *at != ' '; at++) {
        if (*at != ',')
            count = count * 10 + (*at - '0');
    }
    return count;
}
