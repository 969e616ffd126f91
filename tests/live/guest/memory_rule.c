/* The rule that the docs recommend, under a cgroup's limit. */
#include "guest/guest.h"

typedef struct {
    int runtime;
    int limit; /* MiB */
    const char *kind;
    bool server_gc;
} tenant;

// On one processor the runtime would fall back to the workstation GC.
static const char SERVER_GC[] =
    "DOTNET_gcServer=1 DOTNET_PROCESSOR_COUNT=2 DOTNET_GCNoAffinitize=1";

static void start_tenant(tenant wanted) {
    const char *environment = wanted.server_gc ? SERVER_GC : "";
    guest_begin_case(format("%s on .NET %d in %d MiB %s", wanted.kind, wanted.runtime, wanted.limit,
                            environment));
    GUEST("echo %dM >$leaf/memory.max && start_app %d %s", wanted.limit, wanted.runtime,
          environment);
    CHECK(GUEST_NUMBER("ask server") == wanted.server_gc);
}

static void arm_rule(void) {
    GUEST("start_tool watch -p $target --dump-when 'memory > 85%%' --format jsonl");
    GUEST("await $tool grep -q '\"armed\"' tool.out");
}

static size_t count_events(const char *name) {
    return json_array_size(json_where(json_parse_lines(GUEST("cat tool.out")), "event", name));
}

// It starts a good way below the threshold, and takes 1% of the limit each second.
static void check_leak_is_dumped(tenant wanted) {
    start_tenant(wanted);
    GUEST("ask hold %s %d", wanted.kind,
          wanted.limit * (equal(wanted.kind, "native") ? 7 : 5) / 10);
    arm_rule();
    CHECK_MSG(count_events("fired") == 0, "fired too early\n%s", GUEST("describe_case"));
    GUEST("ask leak %s %d && finish_tool && ask stop", wanted.kind, wanted.limit / 100);
    CHECK_MSG(count_events("captured") == 1, "no dump\n%s", GUEST("describe_case"));
    guest_check_app_survived();
    guest_check_dump_in("/work");
    CHECK(GUEST_NUMBER("stat -c %%s *.dmp") > wanted.limit / 2.0 * MEBIBYTE);
}

// It keeps the latest `live` MiB, until it has allocated twice the limit.
static void check_churn_is_left_alone(tenant wanted, int live) {
    start_tenant(wanted);
    arm_rule();
    GUEST("ask churn %s %d %d", wanted.kind, wanted.limit / 8, live);
    GUEST("await $target reaches %d allocated", 2 * wanted.limit);
    GUEST("await $target reaches 3 collections %d", live ? 2 : 0);
    CHECK_MSG(count_events("fired") == 0, "a false alarm\n%s", GUEST("describe_case"));
    GUEST("ask stop && kill $tool && finish_tool");
    guest_check_app_survived();
}

GUEST_TEST(full_guest_memory, a_leak_in_400m_gives_a_dump_and_a_live_target) {
    check_leak_is_dumped((tenant){.runtime = 10, .limit = 400, .kind = "small"});
    check_leak_is_dumped((tenant){.runtime = 10, .limit = 400, .kind = "large"});
    check_leak_is_dumped((tenant){.runtime = 10, .limit = 400, .kind = "native"});
    check_leak_is_dumped((tenant){.runtime = 8, .limit = 400, .kind = "small"});
}

GUEST_TEST(full_guest_memory, a_leak_in_1g_gives_a_dump_and_a_live_target) {
    check_leak_is_dumped((tenant){.runtime = 10, .limit = 1024, .kind = "large"});
    check_leak_is_dumped((tenant){.runtime = 10, .limit = 1024, .kind = "native"});
}

GUEST_TEST(full_guest_memory, a_saw_tooth_fires_nothing) {
    check_churn_is_left_alone((tenant){.runtime = 10, .limit = 400, .kind = "small"}, 0);
    check_churn_is_left_alone((tenant){.runtime = 10, .limit = 400, .kind = "small"}, 120);
    check_churn_is_left_alone(
        (tenant){.runtime = 10, .limit = 400, .kind = "small", .server_gc = true}, 120);
    check_churn_is_left_alone(
        (tenant){.runtime = 8, .limit = 400, .kind = "large", .server_gc = true}, 120);
    check_churn_is_left_alone((tenant){.runtime = 10, .limit = 1024, .kind = "large"}, 300);
}
