/* Counts by type, against what was planted and against dotnet-gcdump. */
#include "heap/hoard.h"

static void check_agrees(const json_t *ours, const char *gcdump_file) {
    static const char *const names[][2] = {
        {"Order", "Hoard.Order"},
        {"List<Order>", "System.Collections.Generic.List<Hoard.Order>"},
        {"Pair<int, Order[]>", "Hoard.Pair<System.Int32,Hoard.Order\\[]>"},
        {"Inner", "Inner"},
        {"Cell[]", "Hoard.Cell\\[]"},
        {"Cell[][]", "Hoard.Cell\\[]\\[]"},
        {"Point[]", "Hoard.Point\\[] \\(Bytes > 1K\\)"},
        {"Slab[]", "Hoard.Slab\\[] \\(Bytes > 1M\\)"},
    };
    const char *theirs = gcdump(WORDS("report", gcdump_file));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        CHECK_MSG(count_named(ours, names[i][0]) == count_in_peer_report(theirs, names[i][1]),
                  "the counts of %s differ", names[i][0]);
}

static void check_counts(int runtime) {
    app hoard = hoard_start(runtime, WORDS("plant"));
    check_planted(HEAP_JSON("-p", hoard.pid));
    app_exit(&hoard);
}

static void check_beside_peer(int runtime) {
    app hoard = hoard_start(runtime, WORDS("plant"));
    json_t *ours = HEAP_JSON(save_snapshot(&hoard, "ours.nettrace"));
    check_planted(ours);

    gcdump(WORDS("collect", "-p", hoard.pid, "-o", "theirs.gcdump"));
    check_agrees(ours, "theirs.gcdump");
    gcdump(WORDS("convert", "ours.nettrace", "-o", "converted.gcdump"));
    check_agrees(ours, "converted.gcdump");
    app_exit(&hoard);
}

static void check_server_gc(int runtime) {
    app hoard = app_start((app_options){
        .name = "Hoard", .runtime = runtime, .environment = WORDS("COMPlus_gcServer=1")});
    app_do(&hoard, "plant");
    app_do(&hoard, "bulk 100000");
    json_t *report = HEAP_JSON("-p", hoard.pid);
    check_planted(report);
    CHECK(number_member(type_named(report, "Item"), "retained") == 100000 * 24);
    app_exit(&hoard);
}

ON(heap_counts, counts, 3)
ON(heap_counts, counts, 6)
ON(heap_counts, counts, 10)
ON(heap_counts, counts, 11)
ON(heap_counts, beside_peer, 8)
ON(heap_counts, server_gc, 8)

ON(full_heap_counts, counts, 5)
ON(full_heap_counts, counts, 7)
ON(full_heap_counts, counts, 9)
ON(full_heap_counts, beside_peer, 6)
ON(full_heap_counts, beside_peer, 10)
ON(full_heap_counts, beside_peer, 11)
ON(full_heap_counts, server_gc, 3)
ON(full_heap_counts, server_gc, 6)
ON(full_heap_counts, server_gc, 10)
ON(full_heap_counts, server_gc, 11)

LIVE_TEST(full_heap_counts, a_walk_that_dotnet_trace_saved_opens) {
    app hoard = hoard_start(0, WORDS("plant"));
    save_with_dotnet_trace(&hoard, "theirs.nettrace");
    check_planted(HEAP_JSON("theirs.nettrace"));
}

static void check_chain(int length) {
    app hoard = hoard_start(0, WORDS(format("chain %d", length)));
    json_t *report = HEAP_JSON("-p", hoard.pid, "--why", "Link");
    CHECK(count_named(report, "Link") == length);
    // Each link holds all the later ones, which count once.
    CHECK(number_member(type_named(report, "Link"), "retained") == 24.0 * length);
    const json_t *path = json_array_get(json_object_get(report, "paths"), 0);
    CHECK(number_member(path, "count") == length);
    CHECK(contains(text_member(path, "root"), "ChainHead"));
    const json_t *biggest = json_array_get(json_object_get(report, "dominators"), 0);
    CHECK(number_member(biggest, "retained") >= 24.0 * length);
    app_exit(&hoard);
}

LIVE_TEST(heap_counts, a_long_linked_list) {
    check_chain(300000);
}

LIVE_TEST(full_heap_counts, a_linked_list_of_five_million) {
    check_chain(5000000);
}

LIVE_TEST(full_heap_counts, ten_million_objects_outgrow_the_usual_buffer) {
    app hoard = hoard_start(0, WORDS("bulk 10000000"));
    json_t *report = HEAP_JSON("-p", hoard.pid);
    CHECK(count_named(report, "Item") == 5e6 && count_named(report, "Part") == 5e6);
}
