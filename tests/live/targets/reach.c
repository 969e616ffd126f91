#include "targets/reach.h"

#include "targets/commands.h"

#include <stdlib.h>
#include <unistd.h>

json_t *entry_in(child *ps, pid_t pid) {
    json_t *listing = json_parse(child_stdout(EXPECT_EXIT(ps, DONE)));
    for (size_t i = 0; i < json_array_size(listing); i++) {
        if (number_member(json_array_get(listing, i), "pid") == pid)
            return json_array_get(listing, i);
    }
    return NULL;
}

json_t *listed(const app *target) {
    json_t *entry =
        entry_in(CLRWATCH("ps", "--format", "json"), (pid_t)strtol(target->pid, NULL, 10));
    CHECK_MSG(entry, "ps leaves out process %s", target->pid);
    return entry;
}

void check_collects(const app *shop) {
    app_do(shop, "hold 50");
    child *collector = CLRWATCH("collect", "-p", shop->pid, "-o", "-", QUICKLY);
    CHECK(await_samples(collector, collector->stdout_path, HEAP, 1).last > 50e6);
    CHECK(samples_in(collector->stdout_path, RSS).last > 50e6);
    EXPECT_CLEAN_STOP(collector);
}

void check_heard_from_the_start(child *collector) {
    CHECK(await_samples(collector, collector->stdout_path, HEARD, 1).last == 1);
}

void check_dumps_here(const app *target, const char *type) {
    EXPECT_EXIT(CLRWATCH("dump", "-p", target->pid, "--type", type, "-o", "shop.dmp"), DONE);
    check_dumps_in(".", 1);
    CHECK(file_status("shop.dmp").st_uid == geteuid());
    CHECK(file_status("shop.dmp").st_gid == getegid());
}

json_t *events_of(const child *watcher, const char *kind) {
    return json_where(json_parse_lines(child_stdout(watcher)), "event", kind);
}
