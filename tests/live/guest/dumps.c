/* Reading a dump under a memory limit, and one that the kernel wrote. */
#include "guest/guest.h"

enum {
    LINKS_IN_MEBIBYTE = 4096
};

static void check_links(const char *output, double mebibytes) {
    const json_t *report = json_parse(output);
    const json_t *links = json_where(json_object_get(report, "types"), "name", "Program.Link");
    CHECK(json_is_true(json_object_get(report, "complete")));
    CHECK(number_member(json_array_get(links, 0), "count") == mebibytes * LINKS_IN_MEBIBYTE);
    CHECK(equal(text_member(json_array_get(json_object_get(report, "holders"), 0), "holder"),
                "Program.Kept"));
}

GUEST_TEST(full_guest_dumps, a_graph_above_the_limit_and_the_kernels_core_are_read) {
    // The graph of these 2.4 million objects takes 65 MB.
    guest_begin_case("a graph that does not fit");
    GUEST("start_app 10 && ask hold small 300");
    GUEST("start_tool dump -p $target --type heap -o big.dmp && finish_tool");
    GUEST("mkdir $pod/tool && echo 32M >$pod/tool/memory.max && sync && echo 1 "
          ">/proc/sys/vm/drop_caches");
    GUEST("(echo 0 >$pod/tool/cgroup.procs && exec clrwatch heap big.dmp --top 5 -o heap.json)");
    check_links(GUEST("cat heap.json"), 300);

    guest_begin_case("the kernel's core");
    GUEST("echo /work/core >/proc/sys/kernel/core_pattern && ulimit -c unlimited");
    GUEST("start_app 8 && ask hold small 10 && kill -SYS $target && await_end $target");
    GUEST("clrwatch heap core --top 5 -o heap.json");
    check_links(GUEST("cat heap.json"), 10);
    CHECK(contains(GUEST("clrwatch stacks core"), "Tenant.Program.Main"));
}
