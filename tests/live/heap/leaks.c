/* --diff names what grew, and --why what holds it. */
#include "heap/hoard.h"

static json_t *commonest_path(const char *snapshot, const char *type) {
    json_t *path = json_array_get(json_object_get(HEAP_JSON(snapshot, "--why", type), "paths"), 0);
    CHECK_MSG(path, "no path leads to %s", type);
    return path;
}

/* `root` and `steps` are patterns; the steps are joined by " > ". */
static void check_held(const char *snapshot, const char *type, double count, const char *root,
                       const char *steps) {
    const json_t *path = commonest_path(snapshot, type);
    const json_t *names = json_object_get(path, "steps");
    const char *joined = "";
    for (size_t i = 0; i < json_array_size(names); i++)
        joined =
            format("%s%s%s", joined, i ? " > " : "", json_string_value(json_array_get(names, i)));
    CHECK_MSG(number_member(path, "count") == count && matches(text_member(path, "root"), root) &&
                  matches(joined, steps),
              "%.0f of %s are held by %s: %s", number_member(path, "count"), type,
              text_member(path, "root"), joined);
    CHECK(number_member(path, "bytes") >= count * 24);
}

static void check_grew(const json_t *diff, size_t within_top, const char *name, double count) {
    const json_t *type = type_named(diff, name);
    CHECK(number_member(type, "count_delta") == count);
    for (size_t i = 0; i < within_top; i++) {
        if (json_equal(json_array_get(json_object_get(diff, "types"), i), type))
            return;
    }
    FAIL("%s is not among the first %zu", name, within_top);
}

static json_t *diff_across(int runtime, const char *command) {
    app hoard = hoard_start(runtime, WORDS("plant", format("%s 100", command)));
    save_snapshot(&hoard, "older.nettrace");
    app_do(&hoard, format("%s 10000", command));
    save_snapshot(&hoard, "newer.nettrace");
    app_exit(&hoard);

    json_t *diff = HEAP_JSON("newer.nettrace", "--diff", "older.nettrace");
    CHECK(equal(text_member(json_array_get(json_object_get(diff, "types"), 0), "name"), "byte[]"));
    CHECK(number_member(type_named(diff, "Slab[]"), "bytes_delta") == 0);
    return diff;
}

static void check_cache(int runtime) {
    json_t *diff = diff_across(runtime, "cache");
    check_grew(diff, 4, "Statement", 10000);
    check_grew(diff, 4, "Plan", 10000);
    CHECK(number_member(type_named(diff, "Plan"), "bytes_delta") == 10000 * 24);
    CHECK(number_member(type_named(diff, "Statement"), "retained") == 10100 * (24 + 24 + 1024));
    CHECK(number_member(type_named(diff, "Driver"), "retained") > 10100 * (24 + 24 + 1024));
    check_held("newer.nettrace", "byte[]", 10100, "static.* SharedDriver$",
               "^Driver > Pool > StatementCache > Dictionary<int, Statement> > "
               "Entry<int, Statement>\\[] > Statement > Plan > byte\\[]$");

    const char *text = child_stdout(EXPECT_EXIT(RUN_HEAP("newer.nettrace", "--why", "Plan"), DONE));
    CHECK(contains(text, "SharedDriver") && contains(text, "StatementCache"));
}

static void check_static_event(int runtime) {
    json_t *diff = diff_across(runtime, "static-event");
    check_grew(diff, 4, "Listener", 10000);
    check_held("newer.nettrace", "Listener", 10100, "static.* SettingsChanged$",
               "^EventHandler.* > Listener$");
}

static void check_instance_event(int runtime) {
    check_grew(diff_across(runtime, "instance-event"), 4, "Subscriber", 10000);
    check_held("newer.nettrace", "Subscriber", 10100, "static.* SharedTicker$",
               "^Ticker > Action.* > Subscriber$");
}

static void check_roots(int runtime) {
    app hoard =
        hoard_start(runtime, WORDS("sessions 40", "attach 50", "stack 60", "handle 70", "weak 80"));
    const char *file = save_snapshot(&hoard, "roots.nettrace");
    check_held(file, "Session", 40, "static.* OpenedSessions$", "^List<Session> > ");
    check_held(file, "Attachment", 50, "static.* Owners$", "Owner > Attachment$");
    check_held(file, "StackHeld", 60, "stack", "^StackHeld\\[] > StackHeld$");
    check_held(file, "HandleHeld", 70, "handle", "^HandleHeld$");
    check_held(file, "Observed", 80, "static.* StillInUse$", "^List<Observed> > ");

    json_t *report = HEAP_JSON(file);
    CHECK(!json_array_size(json_where(json_object_get(report, "types"), "name", "WeaklyHeld")));
    // A weak reference takes nothing from the list's share, and a key holds its value.
    CHECK(number_member(type_named(report, "List<Observed>"), "retained") > 80 * (24 + 8));
    CHECK(number_member(type_named(report, "Owner"), "retained") == 50 * (24 + 24 + 1024));
    app_exit(&hoard);
}

ON(heap_leaks, cache, 8)
ON(heap_leaks, static_event, 10)
ON(full_heap_leaks, static_event, 11)
ON(heap_leaks, instance_event, 6)
ON(heap_leaks, roots, 8)

ON(full_heap_leaks, cache, 3)
ON(full_heap_leaks, cache, 6)
ON(full_heap_leaks, cache, 10)
ON(full_heap_leaks, cache, 11)
ON(full_heap_leaks, static_event, 6)
ON(full_heap_leaks, static_event, 8)
ON(full_heap_leaks, instance_event, 8)
ON(full_heap_leaks, instance_event, 10)
ON(full_heap_leaks, instance_event, 11)
ON(full_heap_leaks, roots, 3)
ON(full_heap_leaks, roots, 5)
ON(full_heap_leaks, roots, 6)
ON(full_heap_leaks, roots, 7)
ON(full_heap_leaks, roots, 9)
ON(full_heap_leaks, roots, 10)
ON(full_heap_leaks, roots, 11)

LIVE_TEST(heap_leaks, a_live_heap_is_compared_with_a_file_and_what_has_gone_shows) {
    app before = hoard_start(0, WORDS("chain 500"));
    save_snapshot(&before, "older.nettrace");
    app after = hoard_start(0, WORDS("sessions 300"));
    json_t *diff = HEAP_JSON("-p", after.pid, "--diff", "older.nettrace");
    check_grew(diff, 3, "Session", 300);
    CHECK(count_named(diff, "Link") == 0);
    CHECK(number_member(type_named(diff, "Link"), "count_delta") == -500);
    CHECK(number_member(type_named(diff, "Link"), "bytes_delta") == -500 * 24);
}
