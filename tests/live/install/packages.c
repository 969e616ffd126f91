#include "install/dist.h"
#include "support/live.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

enum {
    SLOW_TOOL_SECONDS = 1800
};

static const char *in(const char *prefix, const char *path) {
    return read_file(format("%s/%s", prefix, path));
}

static void check_completions(const char *prefix, const char *zsh_folder) {
    const char *program = format("%s/bin/clrwatch", prefix);
    CHECK(equal(in(prefix, "share/bash-completion/completions/clrwatch"),
                run_tool(WORDS(program, "completion", "bash"))));
    CHECK(equal(in(prefix, format("share/zsh/%s/_clrwatch", zsh_folder)),
                run_tool(WORDS(program, "completion", "zsh"))));
    CHECK(equal(in(prefix, "share/fish/vendor_completions.d/clrwatch.fish"),
                run_tool(WORDS(program, "completion", "fish"))));
}

static void check_plain_prefix(const char *prefix) {
    CHECK(contains(in(prefix, "share/man/man1/clrwatch.1"), ".TH CLRWATCH 1"));
    CHECK(contains(in(prefix, "share/doc/clrwatch/LICENSE"), "The clrwatch authors"));
    check_completions(prefix, "site-functions");
    check_main_job(format("%s/bin/clrwatch", prefix));
}

LIVE_TEST(packages, the_tarball_is_whole_and_does_the_main_job) {
    check_plain_prefix(unpack_tarball(native_architecture()));
}

LIVE_TEST(packages, the_deb_is_whole_and_does_the_main_job) {
    const char *prefix = unpack_deb(native_architecture());
    CHECK(equal(run_tool(WORDS("gzip", "-dc", format("%s/share/man/man1/clrwatch.1.gz", prefix))),
                read_file(CLRWATCH_SOURCE_DIR "/packaging/clrwatch.1")));
    check_completions(prefix, "vendor-completions");
    check_main_job(format("%s/bin/clrwatch", prefix));
}

LIVE_TEST(packages, both_hold_the_licence_of_each_library) {
    static const char *const libraries[][2] = {
        {"musl", "Rich Felker"},
        {"libuv", "libuv project contributors"},
        {"ncurses", "Thomas E. Dickey"},
        {"cjson", "Dave Gamble"},
        {"zlib", "Mark Adler"},
        {"msgpack-c", "Boost Software License"},
        {"uthash", "Troy D. Hanson"},
        {"llhttp", "Fedor Indutny"},
        {"libgcc", "GCC RUNTIME LIBRARY EXCEPTION"},
    };
    const char *tarball = unpack_tarball(native_architecture());
    const char *copyright = in(unpack_deb(native_architecture()), "share/doc/clrwatch/copyright");
    CHECK(contains(copyright, read_file(CLRWATCH_SOURCE_DIR "/LICENSE")));
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        const char *text =
            in(tarball, format("share/doc/clrwatch/licences/%s.txt", libraries[i][0]));
        CHECK_MSG(contains(text, libraries[i][1]) && contains(copyright, text), "no licence of %s",
                  libraries[i][0]);
    }
}

LIVE_TEST(packages, the_sums_match_and_no_file_belongs_to_the_builder) {
    const char *tarball = dist_file(format("*-%s.tar.gz", native_architecture()));
    const char *deb = dist_file(format("*_%s.deb", native_architecture()));
    child *sums = child_start(WORDS("sha256sum", "--check", dist_file("SHA256SUMS")),
                              (child_options){.folder = dirname(format("%s", deb))});
    CHECK(child_wait(sums) == 0);
    CHECK(contains(child_stdout(sums), strrchr(tarball, '/') + 1));
    CHECK(contains(child_stdout(sums), strrchr(deb, '/') + 1));

    const char *listing = run_tool(WORDS("tar", "-tvf", tarball));
    CHECK(count_of(listing, " 0/0 ") == count_of(listing, "\n"));
    listing = run_tool(WORDS("dpkg-deb", "--contents", deb));
    CHECK(count_of(listing, " root/root ") == count_of(listing, "\n"));
}

// For what takes minutes, which is longer than child_wait waits.
static void run_slow_tool(const char *const *argv) {
    child *tool = child_start(argv, (child_options){0});
    for (int waited = 0; waited < SLOW_TOOL_SECONDS && child_running(tool); waited++)
        sleep(1);
    CHECK_MSG(child_wait(tool) == 0, "%s failed", argv[0]);
}

// No timeout: Criterion's runner leaks when one is longer than those of the tests beside it.
Test(full_packages, a_clone_installs_with_cmake_and_does_the_main_job, .init = live_begin,
     .fini = live_end) {
    if (!exists(CLRWATCH_SOURCE_DIR "/.git"))
        skip("needs a git checkout");
    const char *clone = scratch_path("a clone");
    const char *build = format("%s/build", clone);
    run_slow_tool(WORDS("git", "clone", format("file://%s", CLRWATCH_SOURCE_DIR), clone));
    run_slow_tool(WORDS("cmake", "-S", clone, "-B", build));
    run_slow_tool(WORDS("cmake", "--build", build, "--parallel",
                        format("%ld", sysconf(_SC_NPROCESSORS_ONLN))));
    run_tool(WORDS("cmake", "--install", build, "--prefix", scratch_path("prefix")));
    run_tool(WORDS("rm", "-rf", clone));
    check_plain_prefix(scratch_path("prefix"));
}

LIVE_TEST(full_packages, lintian_misses_only_a_mail_address) {
    run_slow_tool(WORDS("lintian", "--fail-on", "error,warning", "--suppress-tags",
                        "malformed-contact,bogus-mail-host-in-debian-changelog",
                        dist_file(format("*_%s.deb", native_architecture())),
                        dist_file("*_arm64.deb")));
}
