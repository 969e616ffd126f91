/* It has no variables, which programs that only show pictures do not know. */
#include "output/flame/parts.h"

void flame_add_style(buffer *out) {
    buffer_add_text(
        out,
        "\n<style>\n"
        ":root { color-scheme: light dark; background: #fff; fill: #1b2027; color: #1b2027;\n"
        " font: 13px system-ui, 'Segoe UI', Helvetica, sans-serif }\n"
        ".paper { fill: #fff } .soft { fill: #5b6572 } .warn { fill: #946200; font-weight: 600 }\n"
        "#subject { font-size: 20px; font-weight: 600 }\n"
        "#frames { font: 12px ui-monospace, Menlo, Consolas, monospace }\n"
        "#frames rect { stroke: #fff }\n"
        ".app rect { fill: #f9b872 } .net rect { fill: #bcd4ee }\n"
        ".label rect, .native rect { fill: #a3dbb4 }\n"
        ".other rect { fill: #dde1e6 } #frames .match rect { fill: #e59cf0 }\n"
        ".above rect { opacity: .45 } .live #frames { cursor: pointer }\n"
        "#frames svg:hover rect { stroke: currentColor; stroke-width: 2 }\n"
        "#tools { padding: 3px 16px; text-align: right; white-space: nowrap }\n"
        "input, button { margin-left: 8px; padding: 3px 10px; border: 1px solid #8b95a1;\n"
        " border-radius: 4px; background: none; color: inherit; font: inherit }\n"
        "input { width: clamp(110px, 16vw, 280px) } button:disabled { opacity: .4 }\n"
        "@media (max-width: 820px) { .live .key { display: none } }\n"
        "@media screen and (prefers-color-scheme: dark) {\n"
        " :root { background: #14171c; fill: #eef1f4; color: #eef1f4 }\n"
        " .paper { fill: #14171c } .soft { fill: #9aa4b1 } .warn { fill: #e8b84a }\n"
        " #frames rect { stroke: #14171c }\n"
        " .app rect { fill: #9a5214 } .net rect { fill: #2d4a6d }\n"
        " .label rect, .native rect { fill: #226641 }\n"
        " .other rect { fill: #363d47 } #frames .match rect { fill: #9632a8 }\n"
        "}\n"
        "</style>\n");
}
