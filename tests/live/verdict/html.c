#include "support/browser.h"
#include "support/live.h"

#define HOSTILE "<img src=x onerror=console.error(1)>\"'&amp;"

LIVE_TEST(report_html, shows_a_live_run_with_its_capture_and_the_same_from_the_recording) {
    app shop = app_start((app_options){0});
    child *reporter =
        CLRWATCH("report", "-p", shop.pid, QUICKLY, "-o", "shop.html", "--record", "shop.clrw",
                 "--dump-when", "heap.live > 20MB", "--dump-type", "mini");
    WAIT_FOR(reporter, said(reporter, "attached"));
    app_do(&shop, "hold 40");
    WAIT_FOR(reporter, (app_do(&shop, "collect"), said(reporter, "fired")));
    WAIT_FOR(reporter, said(reporter, "captured"));
    EXPECT_CLEAN_STOP(reporter);

    child *later = EXPECT_EXIT(CLRWATCH("report", "shop.clrw", "--format", "html"), DONE);
    const char *const pages[] = {read_file("shop.html"), child_stdout(later)};
    for (size_t i = 0; i < 2; i++) {
        CHECK(matches(pages[i], "^<!DOCTYPE html>$") && matches(pages[i], "</html>$"));
        CHECK(contains(pages[i], format("Shop</bdi>, pid %s", shop.pid)));
        CHECK(contains(pages[i], "<figure id=\"memory\""));
        CHECK(contains(pages[i], "<figure id=\"collections\""));
        CHECK(matches(pages[i], "Survived gen 2</th><td>4[0-9.]+ MB"));
        CHECK(matches(pages[i], "Fired.*heap.live &gt; 20MB"));
        CHECK(matches(pages[i], format("Captured.*%s", first_file("*.dmp"))));
    }
}

/* Points at the last sample of the threads, and leaves what the legend said in the title. */
static const char probe[] =
    "<script>const plot = document.querySelector('#threads .plot');"
    "const [head, row] = document.querySelector('#threads .legend').rows;"
    "const last = row.cells[1].textContent, box = plot.getBoundingClientRect();"
    "const x = plot.querySelector('.line').getAttribute('d').match(/(\\d+),\\d+$/)[1];"
    "plot.dispatchEvent(new PointerEvent('pointermove', {clientX: box.x + box.width * x / 1e4}));"
    "document.title = [head.cells[1].textContent, last, row.cells[1].textContent,"
    "  document.images.length + ' images'].join('|');</script>";

LIVE_TEST(full_report_html, runs_in_a_browser_and_a_hostile_name_stays_text) {
    app shop = app_start((app_options){.alias = HOSTILE});
    const char *recording = format("%s.clrw", HOSTILE);
    EXPECT_EXIT(
        CLRWATCH("report", "-p", shop.pid, QUICKLY, "--duration", "2s", "--record", recording),
        DONE);
    child *reporter = EXPECT_EXIT(CLRWATCH("report", recording, "--format", "html"), DONE);
    write_file("page.html", format("%s%s", child_stdout(reporter), probe));

    child *browser = load_in_browser(scratch_path("work/page.html"));
    const char *document = child_stdout(browser);
    CHECK(!contains(child_stderr(browser), ":CONSOLE"));
    CHECK(count_of(document, "&lt;img src=x onerror=console.error(1)&gt;\"'&amp;amp;") == 2);
    CHECK(matches(document, "<title>[0-9:]{8}\\|([0-9]+)\\|\\1\\|0 images</title>"));
}
