#include "output/html/figure.h"

#define GENERATIONS 3
/* Collections that fall in one slot share a mark. */
#define SLOTS 250
#define LANE_HEIGHT (PLOT_HEIGHT / GENERATIONS)

typedef struct {
    bool taken[SLOTS + 1];
    int x[SLOTS + 1];
    double count;
} lane;

static void place(lane *marks, const timeline *times, int64_t steady_ns) {
    int x = timeline_x(times, steady_ns);
    marks->taken[x * SLOTS / PLOT_WIDTH] = true;
    marks->x[x * SLOTS / PLOT_WIDTH] = x;
}

/* Returns the time of the oldest collection whose full record is kept. */
static int64_t fill_lanes(lane lanes[GENERATIONS], const timeline *times) {
    const history *past = times->past;
    int64_t oldest_ns = 0;
    const gc_record *collection;
    for (size_t back = 0; (collection = history_collection(past, back)); back++) {
        oldest_ns = collection->end_ns;
        if (collection->generation < 2) {
            place(&lanes[collection->generation], times, collection->end_ns);
            lanes[collection->generation].count++;
        }
    }
    for (size_t i = 0; i < past->gen2_live.count; i++) {
        const history_point *point = &past->gen2_live.items[i];
        place(&lanes[2], times, point->first_ns);
        place(&lanes[2], times, point->last_ns);
        lanes[2].count += point->count;
    }
    return oldest_ns;
}

static void add_lane(buffer *out, const lane *marks, int generation) {
    int top = (GENERATIONS - 1 - generation) * LANE_HEIGHT + LANE_HEIGHT / 5;
    buffer_printf(out, "<path class=\"gc gen%d\" d=\"", generation);
    for (size_t slot = 0; slot <= SLOTS; slot++)
        if (marks->taken[slot])
            buffer_printf(out, "M%d %dv%d", marks->x[slot], top, LANE_HEIGHT * 3 / 5);
    buffer_add_text(out, "\"/>\n");
}

static void add_count(buffer *out, const char *label, double count) {
    buffer_printf(out, "<tr><th>%s</th><td>%s</td></tr>", label, format_grouped(count).text);
}

void figure_add_collections(buffer *out, const timeline *times) {
    lane lanes[GENERATIONS] = {0};
    int64_t oldest_ns = fill_lanes(lanes, times);
    uint64_t total = times->past->collection_count;
    bool is_partial = total > HISTORY_MAX_COLLECTIONS;
    /* A background GC under way leaves one number out. */
    bool is_thinned = history_collections_run(times->past) > total + 1;

    buffer_add_text(out, "<figure id=\"collections\"><figcaption><h3>Collections</h3> "
                         "A mark for each GC; close ones share a mark.");
    if (is_thinned)
        buffer_printf(out, " There were so many that only %s were kept.",
                      format_grouped((double)total).text);
    if (is_partial)
        buffer_printf(out, " Gen 0 and 1 are not kept for the grey part, before %s.",
                      timeline_time(times, oldest_ns).text);
    buffer_add_text(out, "</figcaption>\n");
    timeline_begin_chart(out, times, "lanes", "Collections");
    buffer_add_text(out, "<line class=\"base\" x2=\"100%\" y1=\"100%\" y2=\"100%\"/>");
    for (int generation = 0; generation < GENERATIONS; generation++)
        buffer_printf(out, "<text class=\"y\" x=\"-8\" y=\"%d%%\" dy=\"4\">Gen %d</text>",
                      83 - 33 * generation, generation);
    timeline_begin_curves(out);
    if (is_partial)
        buffer_printf(out, "<rect class=\"unknown\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                      LANE_HEIGHT, timeline_x(times, oldest_ns), 2 * LANE_HEIGHT);
    for (int generation = 0; generation < GENERATIONS; generation++)
        add_lane(out, &lanes[generation], generation);
    timeline_end_chart(out, times);

    buffer_add_text(out, "<table class=\"legend\"><thead><tr><td></td><th>Count</th></tr></thead>"
                         "<tbody>");
    if (is_thinned) {
        add_count(out, "All", (double)history_collections_run(times->past));
    } else if (is_partial) {
        add_count(out, "Gen 2", lanes[2].count);
        add_count(out, "Gen 0 and 1", (double)total - lanes[2].count);
    } else {
        add_count(out, "Gen 2", lanes[2].count);
        add_count(out, "Gen 1", lanes[1].count);
        add_count(out, "Gen 0", lanes[0].count);
    }
    buffer_add_text(out, "</tbody></table></figure>\n");
}
