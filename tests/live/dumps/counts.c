/* A dump's counts, type by type, beside those of SOS and of ClrMD. */
#include "dumps/oddities.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

/* The words of a name and its number of ranks, which is all that the tools spell alike. */
static const char *key_of(const char *name) {
    static const char *const keywords[][2] = {
        {"bool", "Boolean"},    {"byte", "Byte"},     {"sbyte", "SByte"},   {"char", "Char"},
        {"short", "Int16"},     {"ushort", "UInt16"}, {"int", "Int32"},     {"uint", "UInt32"},
        {"long", "Int64"},      {"ulong", "UInt64"},  {"float", "Single"},  {"double", "Double"},
        {"decimal", "Decimal"}, {"string", "String"}, {"object", "Object"}, {"void", "Void"},
        {"System", ""},         {"Nullable", ""},     {"ValueTuple", ""}};
    char *key = format("%*s", 3 * (int)strlen(name) + 32, "");
    char *end = key;
    for (const char *at = name; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]))
            length++;
        const char *word = format("%.*s", (int)length, at);
        for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++)
            word = equal(word, keywords[i][0]) ? keywords[i][1] : word;
        end = *word ? stpcpy(stpcpy(end, word), " ") : end;
        at += length ? length : 1;
    }
    stpcpy(end, format("%zu", count_of(name, "[") + count_of(name, "<*>")));
    return key;
}

typedef struct {
    json_t *counts, *bytes; /* by key */
} census;

static void add_to(json_t *sums, const char *key, double amount) {
    json_object_set_new(sums, key,
                        json_real(json_number_value(json_object_get(sums, key)) + amount));
}

static census census_of_report(const json_t *report) {
    census found = {json_parse("{}"), json_parse("{}")};
    const json_t *types = json_object_get(report, "types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        const json_t *type = json_array_get(types, i);
        const char *key = key_of(text_member(type, "full_name"));
        add_to(found.counts, key, number_member(type, "count"));
        add_to(found.bytes, key, number_member(type, "bytes"));
    }
    return found;
}

static double read_grouped(const char **at) {
    double number = 0;
    for (*at += strspn(*at, " "); isdigit((unsigned char)**at) || **at == ','; ++*at)
        number = **at == ',' ? number : 10 * number + (**at - '0');
    return number;
}

// The columns are: method table, count, total size, type.
static census census_of_table(const char *table) {
    census found = {json_parse("{}"), json_parse("{}")};
    for (const char *line = table; *line; line += strcspn(line, "\n") + 1) {
        const char *at = line + strspn(line, "0123456789abcdef");
        if (at - line < 8 || *at != ' ')
            continue;
        double count = read_grouped(&at);
        double bytes = read_grouped(&at);
        const char *key = key_of(format("%.*s", (int)strcspn(at, "\n"), at));
        // After its table, SOS lists large free blocks with the objects that follow them.
        if (!count || !bytes)
            continue;
        add_to(found.counts, key, count);
        add_to(found.bytes, key, bytes);
    }
    return found;
}

/* Returns by how much ours are more, in all. */
static double check_none_is_less(json_t *ours, json_t *theirs) {
    const char *key;
    json_t *value;
    double excess = 0;
    CHECK(json_object_size(theirs) > 50);
    json_object_foreach(theirs, key, value) {
        double own = json_number_value(json_object_get(ours, key));
        CHECK_MSG(own >= json_number_value(value), "%s: %.0f, not %.0f", key, own,
                  json_number_value(value));
        excess -= json_number_value(value);
    }
    json_object_foreach(ours, key, value) excess += json_number_value(value);
    return excess;
}

static void check_against_sos(const char *dump) {
    census ours = census_of_report(HEAP_JSON(dump, "--all"));
    census theirs = census_of_table(run_sos(dump, "dumpheap -stat"));
    CHECK(check_none_is_less(ours.counts, theirs.counts) == 0);
    CHECK(check_none_is_less(ours.bytes, theirs.bytes) == 0);
}

/* ClrMD misses the thread statics of generic types, the runtime's arrays of thread statics, and the
 * stack of a thread that is inside a stub. */
static double count_held_by_threads(const char *dump, const char *type) {
    const json_t *paths = json_object_get(HEAP_JSON(dump, "--why", type), "paths");
    double count = 0;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        if (json_is_true(json_object_get(path, "root_per_thread")) ||
            matches(text_member(path, "root"), "^(thread stack|the runtime)$"))
            count += number_member(path, "count");
    }
    return count;
}

static void check_against_clrmd(const char *dump, const json_t *report) {
    census ours = census_of_report(report);
    census theirs = census_of_table(run_oracle(WORDS("Reachable", dump)));
    const json_t *types = json_object_get(report, "types");
    check_none_is_less(ours.counts, theirs.counts);
    for (size_t i = 0; i < json_array_size(types); i++) {
        const json_t *type = json_array_get(types, i);
        const char *name = text_member(type, "full_name");
        double excess = number_member(type, "count") -
                        json_number_value(json_object_get(theirs.counts, key_of(name)));
        CHECK_MSG(excess <= 0 || excess <= count_held_by_threads(dump, name),
                  "%.0f more of %s than ClrMD", excess, name);
    }
}

static void compare_oddities(int runtime, bool is_server_gc, const char *type) {
    app target = oddities_start(
        runtime, WORDS(format("DOTNET_gcServer=%d", is_server_gc), FIXED_HEAP_COUNT));
    const char *dump = dump_process(target.pid, type);
    json_t *report = HEAP_JSON(dump);
    check_oddities(report);
    check_against_sos(dump);
    check_against_clrmd(dump, report);
    unlink(dump);
}

LIVE_TEST(dump_counts, agree_with_sos_and_clrmd_on_8) {
    compare_oddities(8, true, "heap");
}

LIVE_TEST(dump_counts, agree_with_sos_and_clrmd_on_11) {
    compare_oddities(11, false, "heap");
}

static void check_every_kind(int runtime) {
    for (int kind = 0; kind < 4; kind++)
        compare_oddities(runtime, kind & 1, kind & 2 ? "full" : "heap");
}

ON(full_dump_counts, every_kind, 6)
ON(full_dump_counts, every_kind, 7)
ON(full_dump_counts, every_kind, 8)
ON(full_dump_counts, every_kind, 9)
ON(full_dump_counts, every_kind, 10)
ON(full_dump_counts, every_kind, 11)

static void compare_with_settings(const char *const *environment) {
    app target = oddities_start(10, environment);
    const char *dump = dump_process(target.pid, "heap");
    check_oddities(HEAP_JSON(dump));
    check_against_sos(dump);
}

LIVE_TEST(full_dump_counts, with_segments) {
    compare_with_settings(WORDS("DOTNET_GCName=libclrgc.so"));
    compare_with_settings(WORDS("DOTNET_GCName=libclrgc.so", "DOTNET_gcServer=1"));
}

LIVE_TEST(full_dump_counts, with_a_changing_number_of_heaps) {
    compare_with_settings(WORDS("DOTNET_gcServer=1", "DOTNET_GCDynamicAdaptationMode=1"));
}

// SOS loses its place at an object that a busy thread has not yet given its type.
static void compare_process(const char *pid) {
    const char *dump = dump_process(pid, "heap");
    while (contains(PEEK("heap", dump, "--all"), "during a GC") ||
           contains(run_sos(dump, "dumpheap -stat"), "<unknown_type_0>"))
        dump_process(pid, "heap");
    check_against_sos(dump);
    check_against_clrmd(dump, HEAP_JSON(dump));
}

static void check_web_app_under_load(int runtime) {
    compare_process(web_start_under_load(runtime));
}

ON(full_dump_counts, web_app_under_load, 8)
ON(full_dump_counts, web_app_under_load, 10)
ON(full_dump_counts, web_app_under_load, 11)

LIVE_TEST(full_dump_counts, of_powershell) {
    compare_process(powershell_start());
}

LIVE_TEST(full_dump_counts, of_more_objects_than_the_stack_for_marking_holds) {
    app target = oddities_start(10, WORDS("ODDITIES_WIDE=1"));
    CHECK(count_named(HEAP_JSON(dump_process(target.pid, "heap")), "InWideArray") == 1500000);
}
