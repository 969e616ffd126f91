#include "support/browser.h"
#include "support/live.h"

#include <string.h>

static const char helpers[] =
    "const boxes = () => [...document.getElementById('frames').children];"
    "const named = part => boxes().find(box => box.firstChild.textContent.includes(part));"
    "const width = box => box.width.baseVal.value, textOf = id => byId(id).textContent;"
    "const byId = id => document.getElementById(id), seen = [];"
    "const send = (target, type) => target.dispatchEvent(new Event(type, {bubbles: true}));"
    "const percent = box => Math.round(100 * width(box) / width(boxes()[0]));"
    "const find = text => { byId('search').value = text; send(byId('search'), 'input'); };";

/* Returns what the probe put in `seen`, joined by bars. */
static const char *probe_graph(const char *work, const char *providers, const char *probe) {
    app busy = app_start((app_options){.name = "Busy", .arguments = WORDS(work)});
    child *peer = child_start(
        WORDS(dependency("tools/dotnet-trace"), "collect", "-p", busy.pid, "-o", "a<b>&.nettrace",
              "--providers", providers, "--duration", "00:00:00:02"),
        (child_options){.environment = WORDS(format("DOTNET_ROOT=%s", dependency("sdk")))});
    CHECK(child_wait(peer) == 0);
    child_signal(busy.process, SIGKILL);
    EXPECT_EXIT(CLRWATCH("trace", "a<b>&.nettrace", "--all-threads", "-o", "graph.svg"), DONE);
    const char *graph = read_file("graph.svg");
    write_file("probed.svg",
               format("%.*s<desc id=\"seen\"/><script><![CDATA[%s%s"
                      "byId('seen').textContent = '\\nseen|' + seen.join('|') + '\\n';"
                      "]]></script></svg>",
                      (int)(strlen(graph) - strlen("</svg>\n")), graph, helpers, probe));
    child *browser = load_in_browser(scratch_path("work/probed.svg"));
    CHECK(!contains(child_stderr(browser), ":CONSOLE"));
    CHECK(!contains(child_stdout(browser), "parsererror"));
    return line_matching(child_stdout(browser), "^seen\\|");
}

LIVE_TEST(full_flame, zooms_searches_and_reads_out_and_a_message_stays_text) {
    const char *seen = probe_graph(
        "throw", "Microsoft-Windows-DotNETRuntime:0x8000:4",
        "seen.push(percent(named('Stall')));"
        "send(named('Stall').lastChild, 'click');"
        "seen.push(percent(named('Timeout')), !!named('Jam'), named('Round').classList[1]);"
        "send(named('Timeout').lastChild, 'mouseover');"
        "seen.push(textOf('readout'), document.querySelectorAll('b').length);"
        "send(byId('reset'), 'click');"
        "find('JAM');"
        "seen.push(document.querySelectorAll('.match').length, textOf('matched'));"
        "find('(.*[');"
        "seen.push(textOf('matched'));");
    CHECK(matches(seen, "^seen\\|20\\|100\\|false\\|above\\|"));
    CHECK(matches(seen, "\\|(19|20)\\.[0-9]% · [0-9,]+ exceptions · System.TimeoutException: late; "
                        "\"Größe\" &lt;b&gt;&amp;.*\\|0\\|"));
    CHECK(matches(seen, "\\|2\\|(79|80)\\.[0-9]% of all\\|No match$"));
}

LIVE_TEST(full_flame, a_zoom_shows_frames_that_were_too_thin_to_draw) {
    const char *seen =
        probe_graph("wander 20", "Microsoft-DotNETCore-SampleProfiler",
                    "document.documentElement.style.width = '232px';"
                    "dispatchEvent(new Event('resize'));"
                    "const first = new Set(boxes().map(box => box.node));"
                    "const hidden = () => boxes().filter(box => !first.has(box.node)).length;"
                    "seen.push(hidden());"
                    "for (const node of first) {"
                    "  dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));"
                    "  send(boxes().find(box => box.node == node), 'click');"
                    "  if (hidden()) break;"
                    "}"
                    "seen.push(hidden());"
                    "dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));"
                    "seen.push(hidden(), boxes().length == first.size);");
    CHECK(matches(seen, "^seen\\|0\\|[1-9][0-9]*\\|0\\|true$"));
}
