// Each row of the official dotnet-counters is one of ours. It shares Meters with no other client,
// so the two take turns on one process.
#include "counters/gauges.h"
#include "counters/peer.h"

#include <unistd.h>

#define PEERS_OUTPUT "peer.csv"
#define CUSTOM "Test-Shop,Test.Shop,Test.Tagged"

typedef struct {
    const char *app;
    const char *counters;     /* NULL for the default */
    const char *work;         /* a command, given again and again */
    const char *const *signs; /* in a file once the work has shown in it */
} scene;

static bool shows_work(const app *target, const scene *setting, const char *path) {
    app_do(target, setting->work);
    const char *text = read_file(path);
    for (size_t i = 0; setting->signs[i]; i++)
        if (count_of(text, setting->signs[i]) < 2)
            return false;
    return true;
}

static const char *const *arguments_for(const scene *setting, const char *const *others) {
    return concat_words(others, setting->counters ? WORDS("--counters", setting->counters) : NULL);
}

// The peer writes its file only as it ends, so a run that was too short is done again.
static void run_peer(const app *target, const scene *setting, const char *file_format,
                     const char *path) {
    for (int seconds = 3; !shows_work(target, setting, path); seconds *= 2) {
        CHECK_MSG(seconds < 30, "dotnet-counters saw too little");
        // It would add a second JSON document to the first.
        (void)unlink(path);
        const char *const *options =
            WORDS("--format", file_format, "-o", path, "--duration", format("00:00:%02d", seconds));
        child *peer = peer_start(target, arguments_for(setting, options));
        WAIT_UNTIL((app_do(target, setting->work), !child_running(peer)));
    }
}

static child *start_ours(const app *target, const scene *setting, const char *file_format,
                         const char *path) {
    const char *const *options =
        WORDS("collect", "-p", target->pid, "--format", file_format, "-o", path);
    child *collector = clrwatch_start(arguments_for(setting, options), (child_options){0});
    WAIT_FOR(collector, shows_work(target, setting, path));
    return collector;
}

// On purpose, a counter that has no display name goes by its name here, and by none in the peer.
static const char *our_name(const char *peers_name) {
    return *peers_name ? peers_name : "unnamed";
}

static bool has_row(csv table, const char *provider, const char *name, const char *type) {
    for (size_t row = 1; row < table.rows; row++)
        if (equal(csv_field(table, row, 2), name) && equal(csv_field(table, row, 1), provider) &&
            equal(csv_field(table, row, 3), type))
            return true;
    return false;
}

// The name of the first row in `theirs` that we do not have, or NULL.
static const char *missing_row(csv theirs) {
    csv ours = csv_parse(whole_lines(read_file(OUTPUT)));
    for (size_t row = 1; row < theirs.rows; row++) {
        const char *name = our_name(csv_field(theirs, row, 2));
        if (!has_row(ours, csv_field(theirs, row, 1), name, csv_field(theirs, row, 3)))
            return name;
    }
    return NULL;
}

static bool has_every_row(csv theirs) {
    const char *name = missing_row(theirs);
    remember_screen(name ? format("we have no row '%s'", name) : "");
    return !name;
}

static void compare_csv(int runtime, scene setting) {
    app target = app_start((app_options){.name = setting.app, .runtime = runtime});
    run_peer(&target, &setting, "csv", PEERS_OUTPUT);
    child *collector = start_ours(&target, &setting, "csv", OUTPUT);
    csv theirs = csv_parse(read_file(PEERS_OUTPUT));
    // Some series begin later than the signs do.
    WAIT_FOR(collector, (app_do(&target, setting.work), has_every_row(theirs)));
    EXPECT_CLEAN_STOP(collector);

    csv ours = csv_parse(read_file(OUTPUT));
    CHECK(theirs.rows > 20 && theirs.columns == ours.columns);
    for (size_t column = 0; column < theirs.columns; column++)
        CHECK(equal(csv_field(theirs, 0, column), csv_field(ours, 0, column)));
}

static void check_same_value(const char *provider, const char *name) {
    samples theirs = samples_in(PEERS_OUTPUT, provider, name);
    CHECK_MSG(theirs.count > 0 && last_value(provider, name) == theirs.last, "%s differs", name);
}

static void check_default_set(int runtime) {
    const char *sign =
        runtime >= 9 ? "dotnet.process.cpu.time (s / 1 sec)[cpu.mode=user]" : "Time spent in JIT";
    compare_csv(runtime, (scene){"Churn", NULL, "collect 2", WORDS(sign)});
    check_same_value("System.Runtime",
                     runtime >= 9 ? "dotnet.process.cpu.count ({cpu})" : "Number of Active Timers");
}

static void check_custom(int runtime) {
    const char *const *signs =
        WORDS("Percentile=99", "Steps (ft / 1 sec),Rate,10\n", "steps (Count / 1 sec),Rate,10\n");
    compare_csv(runtime, (scene){"Gauges", CUSTOM, "sell 0", signs});
    check_same_value(SOURCE_DEPTH);
    check_same_value("Test-Shop", "Sales (Count / 1 sec)[till:3]");
    check_same_value(TEMPERATURE);
    check_same_value("Test.Shop", "stock");
    check_same_value("Test.Shop", "queue ({job})");
    check_same_value("Test.Shop", "latency (ms)[route=/pay;Percentile=95]");
    check_same_value("Test.Tagged", "lifts[region=eu;wing=west;floor=1]");
}

static void check_web(int runtime) {
    const char *counters = "Microsoft.AspNetCore.Hosting,Microsoft.AspNetCore.Server.Kestrel,"
                           "Microsoft.AspNetCore.Routing,"
                           "Microsoft-AspNetCore-Server-Kestrel,System.Net.Http";
    const char *const *signs = WORDS("http.server.request.duration", "match_attempts",
                                     "kestrel.active_connections", "Total Connections");
    compare_csv(runtime, (scene){"Web", counters, "get 5", signs});
    check_same_value("Microsoft-AspNetCore-Server-Kestrel", "Failed TLS Handshakes");
}

static const char *keys_of(json_t *object) {
    const char *keys = "";
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys = format("%s %s:%d", keys, json_object_iter_key(at),
                      json_is_string(json_object_iter_value(at)));
    return keys;
}

LIVE_TEST(beside_peer, json_has_its_layout) {
    scene setting = {"Gauges", CUSTOM, "sell 0", WORDS("Percentile=99", "Steps", "steps")};
    app gauges = start_gauges(10);
    run_peer(&gauges, &setting, "json", "peer.json");
    child *collector = start_ours(&gauges, &setting, "json", "counter.json");
    EXPECT_CLEAN_STOP(collector);

    // Now and then the peer writes a late event after the end of its document.
    json_t *theirs = json_parse_first(read_file("peer.json"));
    json_t *ours = json_parse(read_file("counter.json"));
    CHECK(equal(keys_of(theirs), keys_of(ours)));
    json_t *events = json_object_get(theirs, "Events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        const char *name = our_name(text_member(event, "name"));
        json_t *alike = json_where(json_object_get(ours, "Events"), "name", name);
        for (const char *const *key =
                 WORDS("provider", "tags", "counterType", "meterTags", "instrumentTags");
             *key; key++)
            alike = json_where(alike, *key, text_member(event, *key));
        CHECK_MSG(json_array_size(alike) > 0, "we have no event like its '%s'", name);
        CHECK(equal(keys_of(event), keys_of(json_array_get(alike, 0))));
    }
}

LIVE_TEST(beside_peer, it_keeps_its_meters_and_we_our_vitals) {
    app gauges = start_gauges(10);
    child *peer = peer_start(&gauges, WORDS("--counters", "Test.Shop", "-o", PEERS_OUTPUT));
    WAIT_FOR(peer, app_number(&gauges, "beats") > 0);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, QUICKLY);
    WAIT_FOR(collector, said(collector, "another tool has this process's Meters"));
    await_samples(collector, OUTPUT, HEAP, 2);
    EXPECT_CLEAN_STOP(collector);

    double beats = app_number(&gauges, "beats");
    WAIT_FOR(peer, app_number(&gauges, "beats") > beats + 1);
    app_exit(&gauges);
    WAIT_UNTIL(!child_running(peer));
    check_unbroken(samples_in(PEERS_OUTPUT, METER_BEAT));
    CHECK(samples_in(PEERS_OUTPUT, METER_BEAT).last > beats);
}

LIVE_TEST(beside_peer, the_default_set_on_dotnet_8) {
    check_default_set(8);
}

LIVE_TEST(beside_peer, the_default_set_on_dotnet_10) {
    check_default_set(10);
}

LIVE_TEST(full_beside_peer, the_default_set_on_dotnet_11) {
    check_default_set(11);
}

LIVE_TEST(full_beside_peer, a_custom_source_and_meter_on_dotnet_8) {
    check_custom(8);
}

LIVE_TEST(beside_peer, a_custom_source_and_meter_on_dotnet_10) {
    check_custom(10);
}

LIVE_TEST(full_beside_peer, a_custom_source_and_meter_on_dotnet_11) {
    check_custom(11);
}

LIVE_TEST(full_beside_peer, asp_net_core_under_load_on_dotnet_8) {
    check_web(8);
}

LIVE_TEST(full_beside_peer, asp_net_core_under_load_on_dotnet_10) {
    check_web(10);
}

LIVE_TEST(full_beside_peer, asp_net_core_under_load_on_dotnet_11) {
    check_web(11);
}
