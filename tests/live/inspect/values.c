#include "inspect/values.h"

#include <string.h>
#include <unistd.h>

const char *dump_values(int runtime) {
    return dump_process(app_start((app_options){.name = "Values", .runtime = runtime}).pid, "heap");
}

static const char *without_addresses(const char *text) {
    char *plain = format("\n%s", text);
    for (char *at = plain; (at = strstr(at, "0x")); at++) {
        size_t length = 2 + strspn(at + 2, "0123456789abcdef");
        if (length <= strlen("ADDRESS"))
            continue;
        memmove(at + strlen("ADDRESS"), at + length, strlen(at + length) + 1);
        memmove(at, "ADDRESS", strlen("ADDRESS")); // NOLINT(bugprone-not-null-terminated-result)
    }
    return plain;
}

void check_lines(const char *text, const char *const *lines) {
    const char *plain = without_addresses(text);
    for (size_t i = 0; lines[i]; i++)
        CHECK_MSG(contains(plain, format("\n%s\n", lines[i])), "no line '%s' in:%s", lines[i],
                  plain);
}

static void check_plain_values(const char *dump) {
    const char *text = INSPECT(dump, "Plain");
    const char *const *wanted = WORDS(
        "Yes = true", "Letter = 'ß'", "Tiny = -128", "Negative = -123456",
        "Huge = 18446744073709551615", "Single = 0.1", "Double = -1.5e+300", "NotANumber = NaN",
        "Pointer = 0xbeef", "Text = \"Größe 😀\"", "Empty = \"\"", "Hostile = \"a\\x1b[2J␀b\\x0a\"",
        "Nothing = null", "Colour = Red", "OddColour = 3", "Rights = Read | Own", "Day = Friday",
        "Point = Point { X = 1, Y = -2 }", "Some = 5", "None = null",
        "Utc = 2024-02-29T13:14:15.25Z", "Unspecified = 0001-01-01T00:00:00",
        "Offset = 2024-01-01T00:30:00-03:30", "Span = -1.02:03:04.5",
        "Guid = 00112233-4455-6677-8899-aabbccddeeff", "Price = 0.050",
        "Least = -79228162514264337593543950335", "Boxed = 42", "BoxedColour = Blue",
        "Date = 2024-03-01", "Type = typeof(List<Order>)", "Several = Action, 3 items at ADDRESS");
    for (size_t i = 0; wanted[i]; i++)
        check_lines(text, WORDS(format("static Plain.%s", wanted[i])));
    check_lines(
        text,
        WORDS("  Held = Pair<Order, Colour> { Key = Order at ADDRESS, Value = Green }",
              "static Plain.First = Order at ADDRESS\n  Customer = \"Ada\"",
              "  Next = RushOrder at ADDRESS",
              "  Place = Pair<string, Point> { Key = \"home\", Value = Point { X = 1, Y = -2 } }",
              "  Id = 1"));
    CHECK(matches(text, "Long = \"x{200}\"\\.\\.\\. 5,000 characters at 0x"));
}

static void check_collections(const char *dump) {
    const json_t *all = json_object_get(
        json_parse(INSPECT(dump, "Values.Collections", "--top", "10", "--format", "json")),
        "statics");
    const char *const *names =
        WORDS("Array", "List", "Derived", "Queue", "Stack", "HashSet", "SortedSet", "LinkedList",
              "ConcurrentQueue", "ImmutableArray", "ReadOnly", "ArrayList", "Dictionary",
              "SortedList", "SortedDictionary", "ConcurrentDictionary", "Hashtable");
    for (size_t i = 0; names[i]; i++) {
        const json_t *one =
            json_array_get(json_where(all, "name", format("Collections.%s", names[i])), 0);
        const json_t *items = json_object_get(one, "items");
        bool has_order = !equal(names[i], "ConcurrentDictionary") && !equal(names[i], "Hashtable");
        unsigned seen = 0;
        CHECK_MSG(number_member(one, "count") == 7 && json_array_size(items) == 7, "%s", names[i]);
        for (size_t at = 0; at < 7; at++) {
            const json_t *key = json_object_get(json_array_get(items, at), "key");
            size_t number = (size_t)number_member(json_array_get(items, at), "value");
            CHECK_MSG(has_order ? number == 3 + at : key && number < 10, "%s[%zu]", names[i], at);
            CHECK(!key || equal(text_member(key, "value"), format("k%zu", number)));
            seen |= 1U << number;
        }
        CHECK_MSG(seen == 0x3f8, "%s", names[i]);
    }
    check_lines(INSPECT(dump, "Values.Collections", "--top", "1"),
                WORDS("static Collections.LongQueue = ConcurrentQueue<int>, 960 items at ADDRESS",
                      "  [0] = 40\n  and 959 more",
                      "static Collections.Unused = Dictionary<int, string>, 0 items at ADDRESS",
                      "  [17] = \"seventeen\"", "  [Point { X = 4, Y = 5 }] = Blue"));
}

static void check_statics(const char *dump) {
    check_lines(
        INSPECT(dump, "Cache"),
        WORDS("static Cache<int>.Last = 7\nstatic Cache<int>.Hits = 1",
              "static Cache<string>.Last = \"seven\"\nstatic Cache<string>.Hits = 2",
              "static Cache<Point>.Last = Point { X = 1, Y = -2 }\nstatic Cache<Point>.Hits = 3"));
    const char *text = INSPECT(dump, "PerThread");
    for (int i = 1; i <= 2; i++) {
        const char *line =
            line_matching(text, format("^thread [0-9]+: PerThread.name = \"worker %d\"$", i));
        CHECK(*line);
        check_lines(
            text, WORDS(format("%.*s: PerThread.number = %d00", (int)strcspn(line, ":"), line, i)));
    }
    CHECK(matches(INSPECT(dump, "Early"), "^thread [0-9]+: Early.name = \"early\"$"));
    check_lines(INSPECT(dump, "IShips", "--depth", "0"),
                WORDS("2 reachable instances:", "ADDRESS = RushOrder"));
    check_lines(INSPECT(dump, "Emitted.Instance"), WORDS("  A = 0\n  C = Monday"));
}

static void check_planted_values(int runtime) {
    const char *dump = dump_values(runtime);
    check_plain_values(dump);
    check_collections(dump);
    check_statics(dump);
    check_lines(
        INSPECT(dump, "Plain"),
        WORDS("static Plain.Method = Action -> Order.Ship at ADDRESS\n  _target = Order at ADDRESS",
              "static Plain.Static = Func<string, int> -> Plain.Measure at ADDRESS"));
}

ON(inspect, planted_values, 8)
ON(inspect, planted_values, 11)
ON(full_inspect, planted_values, 9)
ON(full_inspect, planted_values, 10)

static void check_paths(const char *dump) {
    const char *const cases[][2] = {
        {"Driver.OpenPools[0].Settings.StatementCacheSize",
         "static Driver.OpenPools[0].Settings.StatementCacheSize = 1000000"},
        {"driver.openpools[0].settings.timeout",
         "static Driver.OpenPools[0].Settings._timeout = 30"},
        {"Values.Order+Line.Unit", "static Order.Line.Unit = \"kg\""},
        {"Cache<Values.Point>.Last.Y", "static Cache<Point>.Last.Y = -2"},
        {"Cache<T>.Hits", "static Cache<string>.Hits = 2"},
        {"Left.Twin.Side", "static Twin.Side = \"left\""},
        {"RushOrder.Made", "static Entity.Made = 2"},
        {"Plain.Motto", "const Plain.Motto = \"const\""},
        {"Plain.Long",
         format("static Plain.Long = \"%s\"", (char *)memset(format("%5000s", ""), 'x', 5000))},
        {"NeverUsed.Text", "static NeverUsed.Text = (not set up yet)"},
        {"Collections.ConcurrentDictionary[\"k5\"]",
         "static Collections.ConcurrentDictionary[\"k5\"] = 5"},
        {"Collections.ByNumber[17]", "static Collections.ByNumber[17] = \"seventeen\""},
        {"Collections.LongQueue[959]", "static Collections.LongQueue[959] = 999"},
        {"Collections.Grid[5].Y", "static Collections.Grid[5].Y = 6"},
        {"Order.Customer",
         "2 reachable instances:\n\nADDRESS.Customer = \"Ada\"\nADDRESS.Customer = \"Bob\""},
        {"Statement", "3,210 reachable instances; the first in memory (--top N):"},
        {"Point[,]", "ADDRESS = Point[,], 6 items"},
        {"Dead", "1 unreachable instance, and no reachable one:\n\nADDRESS = Dead\n  Number = 13"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_lines(INSPECT(dump, cases[i][0]), WORDS(cases[i][1]));
}

static void check_depth_and_address(const char *dump) {
    CHECK(!contains(INSPECT(dump, "Plain.First", "--depth", "0"), "Bob"));
    check_lines(INSPECT(dump, "Plain.First", "--depth", "16"),
                WORDS("    Customer = \"Bob\"\n    Next = Order at ADDRESS (shown above)"));
    EXPECT_EXIT(RUN_INSPECT(dump, "Plain.First", "--format", "json", "-o", "first.json"), DONE);
    const json_t *first =
        json_array_get(json_object_get(json_parse(read_file("first.json")), "statics"), 0);
    check_lines(INSPECT(dump, format("%s.Next.Customer", text_member(first, "address"))),
                WORDS("ADDRESS.Next.Customer = \"Bob\""));
    const json_t *plain =
        json_object_get(json_parse(INSPECT(dump, "Plain", "--format", "json")), "statics");
    CHECK(equal(text_member(json_array_get(json_where(plain, "name", "Plain.Huge"), 0), "value"),
                "18446744073709551615"));
}

static void check_refusals(const char *dump) {
    const char *const cases[][2] = {
        {"Drivr.OpenPools", "nearest is 'SqlDriver.Driver'"},
        {"Driver.OpenPool", "nearest is 'OpenPools'"},
        {"Plain.First.Custmer", "nearest is 'Customer'"},
        {"Twin.Side", "could be 'Values.(Left|Right).Twin', 'Values.(Left|Right).Twin'"},
        {"Cache<long>.Last", "only as .*'Cache<int>'"},
        {"Plain.Nothing.Length", "Plain.Nothing is null"},
        {"Collections.List[7]", "no \\[7\\] among its 7 items"},
        {"Collections.ByNumber[0]", "no \\[0\\] among its 2 items"},
        {"Plain.First[0]", "not a collection"},
        {"Pool.Prepare", "--uses lists its callers"},
        {"0x1234", "no object begins at 0x1234"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK(!*child_stdout(
            EXPECT_EXIT_SAYING(RUN_INSPECT(dump, cases[i][0]), FAILED, cases[i][1])));
    EXPECT_EXIT_SAYING(RUN_INSPECT(dump, "Plain..First"), BAD_USAGE,
                       "not a class, a field or an address");
}

LIVE_TEST(inspect, follows_paths_and_explains_wrong_ones) {
    const char *dump = dump_values(10);
    check_paths(dump);
    check_depth_and_address(dump);
    check_refusals(dump);
}

LIVE_TEST(full_inspect, does_not_call_a_generic_class_unused_on_6) {
    child *run = EXPECT_EXIT_SAYING(RUN_INSPECT(dump_values(6), "Cache<int>.Hits"), NO_CAPTURE,
                                    "from .NET 7 on");
    check_lines(child_stdout(run), WORDS("static Cache.Hits = (cannot be read)"));
}

LIVE_TEST(inspect, takes_a_dump_of_a_target_and_leaves_none) {
    app target = app_start((app_options){.name = "Values"});
    check_lines(INSPECT("-p", target.pid, "Plain.Negative"),
                WORDS("static Plain.Negative = -123456"));
    CHECK(count_files(scratch_path("tmp/*.dmp")) == 0);
    app_exit(&target);
}

LIVE_TEST(inspect, does_not_take_what_a_mini_dump_lacks_for_unset) {
    const char *dump =
        dump_process(app_start((app_options){.name = "Values", .runtime = 10}).pid, "mini");
    const char *const *whats =
        WORDS("Plain.First", "Cache<int>.Hits", "NeverUsed", "Order", "decimal[]");
    for (size_t i = 0; whats[i]; i++) {
        const char *text =
            child_stdout(EXPECT_EXIT_SAYING(RUN_INSPECT(dump, whats[i]), NO_CAPTURE, "incomplete"));
        CHECK(contains(text, "INCOMPLETE") && !contains(text, "yet") &&
              !contains(text, "No instances."));
    }
}
