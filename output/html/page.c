#include "output/html/sections.h"

#include "output/markup.h"

static void add_head(buffer *out, const report *content) {
    buffer_add_text(out,
                    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                    "'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
                    "base-uri 'none'; form-action 'none'\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    const verdict *judged = content->judged;
    buffer_printf(
        out, "<title>%s: ", judged->ran_out ? judged->ran_out : finding_kinds[judged->kind].title);
    markup_add_text(out, content->past->name[0] ? content->past->name : "unknown process");
    buffer_add_text(out, "</title>\n<style>\n");
    html_add_style(out);
    buffer_add_text(out, "</style></head>\n");
}

void report_add_html(buffer *out, const report *content) {
    timeline times = timeline_of(content->past);
    add_head(out, content);
    buffer_add_text(out, "<body><main>\n");
    html_add_verdict(out, content, &times);
    if (content->known)
        html_add_evidence(out, content);
    if (!content->known || !content->known->is_of_files) {
        html_add_charts(out, content->judged, &times);
        timeline_add_mark_list(out, &times);
    }
    if (content->known && !content->known->is_of_files)
        html_add_steps(out, content->known);
    buffer_add_text(out, "<footer class=\"aside\">Written by clrwatch " CLRWATCH_VERSION
                         ". Sizes are in powers of 1,000.</footer>\n</main><script>\n");
    html_add_script(out);
    buffer_add_text(out, "</script></body></html>\n");
}
