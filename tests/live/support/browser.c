#include "support/browser.h"

#include "support/live.h"

#include <unistd.h>

child *load_in_browser(const char *path) {
    const char *browser = find_program("chromium");
    if (!browser)
        skip("chromium is not installed: run scripts/setup --full");
    const char *const *words =
        WORDS(browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
              "--disable-background-networking", "--disable-component-update", "--disable-sync",
              "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", "--dump-dom",
              format("--user-data-dir=%s", scratch_path("browser")), format("file://%s", path));
    /* As root it does not start with its sandbox. */
    words = concat_words(words, geteuid() == 0 ? WORDS("--no-sandbox") : NULL);
    child *loaded = child_start(words, (child_options){0});
    CHECK(child_wait(loaded) == 0);
    return loaded;
}
