#include "install/dist.h"

#include "support/live.h"

#include <libgen.h>
#include <stdlib.h>

const char *release_binary(void) {
    const char *path = getenv("CLRWATCH_TEST_RELEASE");
    if (!path || !exists(path))
        skip("needs CLRWATCH_TEST_RELEASE to name the file that scripts/release builds");
    return path;
}

const char *dist_file(const char *pattern) {
    const char *path =
        first_file(format("%s/%s", dirname(format("%s", release_binary())), pattern));
    if (!path)
        skip(format("needs %s from scripts/release", pattern));
    return path;
}

const char *native_architecture(void) {
    return line_matching(run_tool(WORDS("dpkg", "--print-architecture")), ".");
}

const char *unpack_tarball(const char *architecture) {
    const char *prefix = scratch_path("tarball");
    make_folder(prefix, 0755);
    run_tool(WORDS("tar", "-C", prefix, "--strip-components=1", "-xf",
                   dist_file(format("clrwatch-*-linux-%s.tar.gz", architecture))));
    return prefix;
}

const char *unpack_deb(const char *architecture) {
    run_tool(WORDS("dpkg-deb", "--extract", dist_file(format("clrwatch_*_%s.deb", architecture)),
                   scratch_path("deb")));
    return scratch_path("deb/usr");
}

void check_main_job(const char *program) {
    const char *name = unique_name("Shop");
    app shop = app_start((app_options){.alias = name});
    app_do(&shop, "hold 20");
    child *collector =
        child_start(WORDS(program, "collect", "-n", name, "--dump-when", "heap > 60MB", QUICKLY),
                    (child_options){0});
    CHECK(await_samples(collector, "counter.csv", GC_HEAP_SIZE, 2).last > 20);
    CHECK(count_files("*.dmp") == 0);

    app_do(&shop, "hold 50");
    WAIT_FOR(collector, contains(child_stderr(collector), "captured"));
    EXPECT_CLEAN_STOP(collector);
    check_counter_csv(read_file("counter.csv"));
    check_dumps_in(".", 1);
    app_exit(&shop);
}
