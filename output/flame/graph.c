/* The file holds the call tree twice: drawn, as far as it is wide enough to see, and as lines of
 * text, from which the script draws it afresh for each zoom. */
#include "output/flame/parts.h"

#include "base/format.h"
#include "base/memory.h"
#include "output/markup.h"

#include <inttypes.h>
#include <stdlib.h>

/* Without the script, labels are fitted to this width, and clipped in a narrower window. */
#define ASSUMED_WIDTH 1170
#define CHARACTER_WIDTH 7.3
/* For the heading, the style, the script and one last frame. */
#define RESERVED_BYTES (64U << 10)

typedef struct {
    double total;
    uint32_t node;
} ranked_node;

typedef struct {
    const profile *found;
    double *starts;       /* by node: the weight to its left */
    uint32_t *node_lines; /* by node: its place in `tree` */
    uint32_t *name_lines; /* by frame: its place in `names`; 0 until it has one */
    uint32_t kept, named, rows;
    buffer drawing, tree, names, name, label;
} graph;

static short_text weight_text(const profile *found, double weight) {
    return profile_is_of_bytes(found->kind) ? format_size(weight) : format_grouped(weight);
}

static void add_weight(buffer *out, const profile *found, double weight) {
    buffer_add_text(out, weight_text(found, weight).text);
    if (!profile_is_of_bytes(found->kind))
        buffer_printf(out, " %s", profile_unit(found->kind));
    if (!profile_is_of_bytes(found->kind) && weight == 1)
        buffer_truncate(out, out->size - 1);
}

/* A parent is never lighter than its child and has a lower number, so it comes first. */
static int heaviest_first(const void *left, const void *right) {
    const ranked_node *a = left;
    const ranked_node *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

static const char *bounded(buffer *scratch, const char *name) {
    size_t size = strnlen(name, FLAME_MAX_NAME_BYTES);
    while (size && (name[size] & 0xc0) == 0x80)
        size--;
    buffer_truncate(scratch, 0);
    buffer_printf(scratch, "%.*s%s", (int)size, name, name[size] ? "…" : "");
    return buffer_text(scratch);
}

static void draw(graph *self, uint32_t id, const char *name, const char *class_name) {
    const call_node *node = &self->found->nodes[id];
    double whole = self->found->nodes[0].total;
    double share = node->total / whole;
    if (share * ASSUMED_WIDTH < 1)
        return;
    buffer *out = &self->drawing;
    buffer_printf(out,
                  "<svg class=\"%s\" x=\"%.3f%%\" y=\"%" PRIu64 "\" width=\"%.3f%%\" "
                  "height=\"%d\"><title>",
                  class_name, 100 * self->starts[id] / whole, (uint64_t)node->depth * FLAME_ROW,
                  100 * share, FLAME_ROW);
    markup_add_text(out, name);
    buffer_add_char(out, '\n');
    add_weight(out, self->found, node->total);
    buffer_printf(out, ", %.1f%%</title><rect width=\"100%%\" height=\"100%%\"/>", 100 * share);
    buffer_truncate(&self->label, 0);
    flame_add_label(&self->label, name, (size_t)((share * ASSUMED_WIDTH - 1) / CHARACTER_WIDTH));
    if (self->label.size) {
        buffer_add_text(out, "<text x=\"4\" y=\"14\">");
        markup_add_text(out, self->label.data);
        buffer_add_text(out, "</text>");
    }
    buffer_add_text(out, "</svg>\n");
    if (node->depth >= self->rows)
        self->rows = node->depth + 1;
}

/* A name's line is "CLASS NAME", and a node's is "PARENT NAME START TOTAL SELF". */
static void keep(graph *self, uint32_t id) {
    const call_node *node = &self->found->nodes[id];
    const profile_frame *frame = id ? &self->found->frames[node->frame] : NULL;
    const char *name = frame ? bounded(&self->name, frame->name) : "all";
    const char *class_name = frame ? flame_class_of(frame) : "other";
    if (!frame || !self->name_lines[node->frame]) {
        buffer_printf(&self->names, "%s%s ", frame ? "\n" : "", class_name);
        markup_add_text(&self->names, name);
        if (frame)
            self->name_lines[node->frame] = ++self->named;
    }
    self->node_lines[id] = self->kept++;
    buffer_printf(&self->tree, "%s%u %u %.15g %.15g %.15g", frame ? "\n" : "",
                  self->node_lines[node->parent], frame ? self->name_lines[node->frame] : 0,
                  self->starts[id], node->total, node->self);
    draw(self, id, name, class_name);
}

/* Returns how many frames had no room. */
static size_t lay_out(graph *self) {
    const call_node *nodes = self->found->nodes;
    ranked_node *ranked = must_realloc(NULL, self->found->node_count, sizeof *ranked);
    size_t count = 0;
    for (uint32_t id = 0; id < self->found->node_count; id++) {
        double start = self->starts[id];
        for (uint32_t child = nodes[id].first_child; child; child = nodes[child].next_sibling) {
            self->starts[child] = start;
            start += nodes[child].total;
        }
        if (nodes[id].total > 0)
            ranked[count++] = (ranked_node){nodes[id].total, id};
    }
    qsort(ranked, count, sizeof *ranked, heaviest_first);
    while (self->kept < count && self->drawing.size + self->tree.size + self->names.size <
                                     FLAME_MAX_BYTES - RESERVED_BYTES)
        keep(self, ranked[self->kept].node);
    free(ranked);
    return count - self->kept;
}

static const char *title_of(profile_kind kind) {
    return profile_has_labels(kind)    ? profile_label_words[kind].title
           : profile_is_of_bytes(kind) ? "Native memory kept"
                                       : "CPU time";
}

static void add_facts(buffer *out, const profile *found, size_t left_out) {
    buffer_add_text(out, "<text x=\"16\" y=\"52\" class=\"soft\">");
    buffer headline = {0};
    profile_add_headline(&headline, found);
    markup_add_text(out, headline.data);
    buffer_free(&headline);
    buffer_add_text(out, "<tspan class=\"warn\">");
    if (found->lost_events)
        buffer_printf(out, " · %s lost: %s", profile_is_native(found->kind) ? "samples" : "events",
                      format_grouped((double)found->lost_events).text);
    if (found->is_cut)
        buffer_add_text(out, " · the trace was cut short");
    if (left_out)
        buffer_printf(out, " · frames left out to keep the file small: %s",
                      format_grouped((double)left_out).text);
    buffer_add_text(out, "</tspan></text>\n");
}

static void add_key(buffer *out, profile_kind kind) {
    static const char entry[] = "<g class=\"key %s\"><rect x=\"%d\" y=\"66\" width=\"12\" "
                                "height=\"12\"/><text x=\"%d\" y=\"77\">%s</text></g>\n";
    buffer_printf(out, entry, "app", 16, 33, "App and packages");
    buffer_printf(out, entry, "net", 170, 187, "System.*, Microsoft.*");
    if (profile_is_native(kind))
        buffer_printf(out, entry, "native", 344, 361, "Native code");
    else if (profile_has_labels(kind))
        buffer_printf(out, entry, "label", 344, 361,
                      kind == PROFILE_ALLOC ? "Type allocated" : profile_label_words[kind].label);
}

static void add_heading(buffer *out, graph *self, const profile_report *content, size_t left_out) {
    const profile *found = content->found;
    buffer_truncate(&self->label, 0);
    buffer_printf(&self->label, "%s: %s", title_of(found->kind),
                  bounded(&self->name, content->subject));
    buffer_printf(out,
                  "<g id=\"heading\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
                  "<text x=\"16\" y=\"31\" id=\"subject\">",
                  FLAME_TOP);
    markup_add_text(out, self->label.data);
    buffer_add_text(out, "</text>\n");
    add_facts(out, found, left_out);
    if (self->kept)
        add_key(out, found->kind);
    buffer_printf(out, "<text x=\"16\" y=\"102\" id=\"readout\" class=\"soft\">%s</text>\n",
                  self->kept ? "Callers are above what they call, and width is share of the total."
                             : "This profile is empty: the trace has no stack to draw.");
    if (self->kept)
        buffer_add_text(out, "<foreignObject y=\"56\" width=\"100%\" height=\"32\">"
                             "<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"tools\" hidden=\"\">"
                             "<span id=\"matched\"></span><input id=\"search\" type=\"search\" "
                             "placeholder=\"Search ( / )\" aria-label=\"Search\"/>"
                             "<button id=\"reset\">Reset</button></div></foreignObject>\n");
    buffer_add_text(out, "</g>\n");
}

void profile_add_svg(buffer *out, const profile_report *content) {
    const profile *found = content->found;
    graph self = {.found = found,
                  .starts = must_alloc(found->node_count * sizeof(double)),
                  .node_lines = must_alloc(found->node_count * sizeof(uint32_t)),
                  .name_lines = must_alloc((found->frame_count + 1) * sizeof(uint32_t))};
    size_t left_out = lay_out(&self);
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu64
                  "\" data-unit=\"%s\">\n",
                  FLAME_TOP + ((uint64_t)self.rows + 1) * FLAME_ROW, profile_unit(found->kind));
    markup_add_element(out, "title", NULL, bounded(&self.name, content->subject));
    flame_add_style(out);
    buffer_printf(out,
                  "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
                  "<svg id=\"frames\" x=\"1.2%%\" width=\"97.6%%\" y=\"%d\">\n%s</svg>\n",
                  FLAME_TOP, buffer_text(&self.drawing));
    add_heading(out, &self, content, left_out);
    if (self.kept && !content->is_still) {
        buffer_printf(out,
                      "<metadata id=\"names\">%s</metadata>\n<metadata id=\"tree\">%s</metadata>\n",
                      self.names.data, self.tree.data);
        flame_add_script(out);
    }
    buffer_add_text(out, "</svg>\n");
    free(self.starts);
    free(self.node_lines);
    free(self.name_lines);
    buffer *const buffers[] = {&self.drawing, &self.tree, &self.names, &self.name, &self.label};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
}
