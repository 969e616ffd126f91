/* A path starts at the owner, and names the class and the field to fix in its first three lines. */
#include "heap/hoard.h"
#include "support/dumps.h"

/* `lines` is a pattern for the first three lines of the commonest path. `holder` may be NULL. */
static void check_path(const char *file, const char *type, const char *holder, const char *lines) {
    const char *text = child_stdout(EXPECT_EXIT(RUN_HEAP(file, "--why", type, "--top", "1"), DONE));
    const char *start = strstr(text, ":\n") + 2;
    const char *end = start;
    for (int i = 0; i < 3 && *end && *end != '\n'; i++)
        end = strchr(end, '\n') + 1;
    CHECK_MSG(matches(format("%.*s", (int)(end - start), start), lines), "%s", text);
    CHECK_MSG(!contains(text, "s_registeredContexts"), "%s", text);
    if (!holder)
        return;
    json_t *path = json_array_get(json_object_get(HEAP_JSON(file, "--why", type), "paths"), 0);
    CHECK_MSG(equal(text_member(path, "holder"), holder), "%s", text);
    CHECK(json_array_size(json_object_get(path, "path")) <= 8);
    CHECK(json_array_size(json_object_get(path, "fields")) ==
          json_array_size(json_object_get(path, "steps")));
}

static void check_fields(int runtime) {
    app hoard = hoard_start(runtime, WORDS("cache 300", "static-event 200", "instance-event 100",
                                           "thread-static 400", "attach 50"));
    const char *dump = dump_process(hoard.pid, "heap");
    check_path(dump, "Plan", "StatementCache.ById",
               "static Leaks.SharedDriver +Driver\n +\\.Pool\\.Cache +StatementCache\n"
               " +\\.ById +Dictionary<int, Statement>, 300 items");
    check_path(dump, "Listener", "Leaks.SettingsChanged",
               "static Leaks.SettingsChanged +EventHandler, 200 handlers.*\n"
               " +\\[\\*] calls Listener.OnChange +Listener");
    check_path(dump, "Subscriber", "Ticker.Ticked",
               " Ticker\n +\\.Ticked +Action, 100 handlers.*\n +\\[\\*] calls Subscriber.OnTick ");
    check_path(dump, "Scratch", "Holds.threadScratch",
               "\\[ThreadStatic] Holds.threadScratch +List<Scratch>, 2 of them, 400 items in all");
    check_path(dump, "Attachment", "Holds.Owners", "\\(dependent handle\\) +Attachment");
}

ON(heap_owners, fields, 8)
ON(full_heap_owners, fields, 9)
ON(full_heap_owners, fields, 10)
ON(heap_owners, fields, 11)

static void check_services(int runtime) {
    app web = app_start((app_options){.name = "Web", .runtime = runtime});
    app_do(&web, "leak 300");
    const char *snapshot = save_snapshot(&web, "web.nettrace");
    const char *dump = dump_process(web.pid, "heap");
    check_path(dump, "Cart", "CartStore._carts",
               "injected service +CartStore\n +\\._carts +ConcurrentDictionary<int, Cart>, 300 ");
    check_path(dump, "Quote", NULL, "injected service +MemoryCache.*\n +\\[\\*] +Quote");
    check_path(dump, "Lease", "ServiceProviderEngineScope._disposables", "\\._disposables ");
    check_path(snapshot, "Cart", NULL,
               "injected service\n +-> CartStore\n +-> ConcurrentDictionary<int, Cart>");
    json_t *diff = HEAP_JSON(dump, "--diff", snapshot);
    CHECK(!number_member(type_named(diff, "ConcurrentDictionary<int, Cart>.Node"), "count_delta"));
    CHECK(matches(child_stdout(EXPECT_EXIT(RUN_HEAP(dump), DONE)),
                  "single holders\n[^\n]* CartStore._carts: "));
    CHECK(matches(child_stdout(EXPECT_EXIT(RUN_HEAP(dump, "--why", "Cart", "--full-paths"), DONE)),
                  "ServiceProvider.*\n(.*\n)+\\* .* CartStore\n(.*\n)+.*\\._buckets "));
}

ON(heap_owners, services, 8)
ON(full_heap_owners, services, 10)
ON(full_heap_owners, services, 11)

static void check_bystanders(int runtime) {
    static const char *const holders[][3] = {
        {"Poller", "TimerQueue._longTimers", "TimerQueue.Instances"},
        {"Registered", "Service.Stopping", "\\.Stopping"},
        {"Crumb", "Service.Bag", "\\.Bag "},
        {"Left", "Service.Pairs", "\\.Pairs "}};
    app target = app_start((app_options){.name = "Oddities", .runtime = runtime});
    app_do(&target, "bystanders");
    const char *dump = dump_process(target.pid, "heap");
    for (size_t i = 0; i < sizeof holders / sizeof *holders; i++) {
        check_path(dump, holders[i][0], holders[i][1], holders[i][2]);
        CHECK(contains(PEEK("heap", dump, "--why", holders[i][0]), "200 of them (100%)"));
    }
    CHECK(matches(PEEK("heap", dump, "--why", "Left"), "\\[\\*]\\.Item2 +Left"));
    CHECK(matches(PEEK("heap", dump, "--strings"), "a thread's stack.*sssss"));
    EXPECT_EXIT_SAYING(RUN_HEAP(dump, "--why", "Blocker"), DONE, "for 'Roots.Blocker'$");
}

ON(heap_owners, bystanders, 10)
ON(full_heap_owners, bystanders, 8)
ON(full_heap_owners, bystanders, 11)

static void check_collections(int runtime) {
    static const char *const kinds[][2] = {
        {"byte", "Concurrent"}, {"sbyte", "Segments"},   {"short", "Bag"},
        {"ushort", "Queue"},    {"int", "Set"},          {"uint", "Sorted"},
        {"long", "Table"},      {"ulong", "Observable"}, {"float", "Pipe"},
        {"double", "Blocking"}, {"char", "Immutable"}};
    app hoard = hoard_start(runtime, WORDS("collections 300"));
    const char *files[] = {dump_process(hoard.pid, "heap"), save_snapshot(&hoard, "a.nettrace")};
    for (size_t i = 0; i < 2 * sizeof kinds / sizeof *kinds; i++) {
        const char *item = format("In<%s>", kinds[i / 2][0]);
        json_t *paths = json_object_get(HEAP_JSON(files[i % 2], "--why", item), "paths");
        json_t *first = json_array_get(paths, 0);
        CHECK_MSG(json_array_size(paths) == 1 &&
                      json_array_size(json_object_get(first, "path")) == 2 &&
                      contains(text_member(first, "root"), kinds[i / 2][1]),
                  "%s in %s is not folded", item, files[i % 2]);
    }
}

ON(heap_owners, collections, 10)
ON(full_heap_owners, collections, 8)
ON(full_heap_owners, collections, 11)

/* Of each of these two, no one object retains more than a node's or an item's worth. */
LIVE_TEST(heap_owners, a_list_with_two_ways_in_and_a_full_finalizer_queue_are_the_biggest_holders) {
    app hoard = hoard_start(0, WORDS("cache 1000", "linked 9000", "finalizers 5000"));
    const char *files[] = {dump_process(hoard.pid, "heap"), save_snapshot(&hoard, "a.nettrace")};
    for (size_t i = 0; i < 2; i++) {
        const char *text = child_stdout(EXPECT_EXIT(RUN_HEAP(files[i]), DONE));
        CHECK_MSG(matches(text, "single holders\n +5.36 MB [^\n]*Jobs: LinkedList<Job>[^\n]*\n"
                                " +2.74 MB [^\n]*finalizer queue: Finalizable, 4,999 of them\n"
                                "[^\n]*StatementCache[^\n]*: Dictionary<int, Statement>"),
                  "%s", text);
        json_t *holder = json_array_get(json_object_get(HEAP_JSON(files[i]), "holders"), 0);
        CHECK(number_member(holder, "objects") == 3 * 9000 + 1);
    }
}
