/* A managed leak, by the snapshots: the holder that grows, and who allocates what it holds. */
#include "analysis/heap/type_traits.h"
#include "analysis/investigation/findings.h"
#include "analysis/limits.h"
#include "base/text.h"

#include <math.h>

/* A type is traced to its allocators only if the leak is at least this share of its allocations. */
#define LEAST_LEAKED_SHARE 0.25
/* Growth by fits, below this, is that of pools and buffers. */
#define LEAST_UNCLEAR_BYTES 1e6
#define MOST_WARM_UP_RATE 25e3

/* The commonest path to that type in the dump; 0 if it has none. */
static uint32_t step_in_dump(const heap_summary *dump, const heap_type *wanted) {
    for (const heap_type *type = dump->types; type < dump->types + dump->type_count; type++) {
        uint32_t step = 0;
        if ((strcmp(type->full_name, wanted->full_name) == 0 ||
             (type->bare_name && strcmp(type->bare_name, wanted->full_name) == 0)) &&
            paths_to_type(dump, type->id, &step, 1))
            return step;
    }
    return 0;
}

void reasoning_blame_holder(reasoning *self, culprit *found, const holder_growth *growth) {
    const evidence *known = self->known;
    const heap_summary *summary = known->heap.latest;
    uint32_t step =
        heap_series_last(&known->heap)->rows[holder_growth_share(&known->heap, growth)].step;
    uint32_t dumped =
        known->dumped_heap
            ? step_in_dump(known->dumped_heap, heap_type_of(summary, summary->steps[step].label))
            : 0;
    culprit_set_path(found, dumped ? known->dumped_heap : summary, dumped ? dumped : step);
}

/* An object of that type, or anything that its constructor makes. */
static bool makes_type(const void *context, const profile *samples, const call_node *node) {
    const char *type = context;
    if (strcmp(samples->frames[node->frame].name, type) == 0)
        return true;
    for (; node->depth; node = &samples->nodes[node->parent]) {
        const char *name = samples->frames[node->frame].name;
        if (text_starts_with(name, type) && strcmp(name + strlen(type), "..ctor") == 0)
            return true;
    }
    return false;
}

/* The type that is named may be too small to be sampled. Any other type of that holder will do, as
 * long as most of it is not garbage from elsewhere, as strings mostly are. */
static void blame_allocators(reasoning *self, culprit *found, const holder_growth *growth) {
    const heap_series *snapshots = &self->known->heap;
    const heap_census *census = heap_series_last(&self->known->heap);
    const profile *samples = self->known->profiles[STEP_ALLOCATIONS];
    double seconds = snapshots->at_s[snapshots->count - 1] - snapshots->at_s[growth->first];
    const char *best = NULL;
    double best_bytes = 0;
    uint32_t named = holder_growth_share(snapshots, growth);
    for (uint32_t row = 0; samples && row < census->keys.count; row++) {
        if (census->rows[row].kind != CENSUS_SHARE || census->rows[row].holder != growth->row)
            continue;
        double leaked = holder_growth_of_row(snapshots, row, growth->first).bytes / seconds;
        const heap_step *step = &snapshots->latest->steps[census->rows[row].step];
        if (!(leaked > growth->rate / 1000) || (step_traits(snapshots->latest, step) & TRAIT_PART))
            continue;
        double sampled = culprit_add_profile(NULL, samples, makes_type, census_name(census, row));
        bool is_named = row == named && (step_traits(snapshots->latest, step) & TRAIT_OWN);
        if (is_named ? sampled > 0
                     : sampled > best_bytes &&
                           leaked * samples->seconds >= LEAST_LEAKED_SHARE * sampled) {
            best = census_name(census, row);
            best_bytes = is_named ? INFINITY : sampled;
        }
    }
    /* Other objects of the holder's may be made elsewhere than the type that is named. */
    found->role = best == census_name(census, named) ? "Made in" : "Data from";
    if (best)
        culprit_add_profile(found, samples, makes_type, best);
}

static void set_limits(reasoning *self, finding *found) {
    double limit = limit_of_gc(self->context.past);
    finding_set_memory_limit(&self->context, found, found->rate);
    finding_set_limit(found, (limit - heap_series_last(&self->known->heap)->bytes) / found->rate,
                      "the GC's limit of %s", format_size(limit).text);
}

static void describe_growth(const reasoning *self, const holder_growth *growth, finding *found) {
    const heap_series *snapshots = &self->known->heap;
    size_t last = snapshots->count - 1;
    WRITE(found->evidence, "What it holds went from %s in %s objects to %s in %s",
          format_size(growth->bytes[growth->first]).text,
          format_grouped(growth->objects[growth->first]).text,
          format_size(growth->bytes[last]).text, format_grouped(growth->objects[last]).text);
    if (self->known->is_of_files)
        WRITE(found->evidence, "between the two files. A cache that is filling looks the same.");
    else
        WRITE(found->evidence, "over %s, and grew between each two of %zu snapshots.",
              format_duration(round(snapshots->at_s[last] - snapshots->at_s[growth->first])).text,
              snapshots->count - growth->first);
}

static void add_leak(reasoning *self, const holder_growth *growth) {
    bool is_timed = !self->known->is_of_files;
    verdict_drop(&self->context, KIND_MANAGED_LEAK);
    self->context.doubt[0] = '\0';
    finding *found = reasoning_add(self, KIND_MANAGED_LEAK, is_timed ? growth->rate : NAN);
    culprit *blamed = &self->drawn->culprits[KIND_MANAGED_LEAK];
    reasoning_blame_holder(self, blamed, growth);
    blame_allocators(self, blamed, growth);
    WRITE(found->claim, "Live objects pile up%s%s.", is_timed ? ", at " : "",
          is_timed ? finding_rate_text(found).text : "");
    describe_growth(self, growth, found);
    WRITE(found->advice, "Remove what is no longer needed, or give it a limit. If it has one, it "
                         "has not reached that yet.");
    if (is_timed)
        set_limits(self, found);
}

/* The objects around a descriptor or a native block grow with it, and are no second leak. Nor are
 * the framework's own objects for an assembly, a thread or work that waits. */
static bool is_side_effect(reasoning *self, const holder_growth *growth) {
    const heap_census *census = heap_series_last(&self->known->heap);
    const verdict *judged = &self->drawn->judged;
    for (const finding *other = judged->findings; other < judged->findings + judged->finding_count;
         other++) {
        const char *holder = self->drawn->culprits[other->kind].holder;
        if (other->kind != KIND_MANAGED_LEAK && other->kind != KIND_FRAGMENTATION &&
            other->kind != KIND_MALLOC_RETENTION && finding_weight(other) > growth->rate &&
            (!census->rows[growth->row].is_own ||
             (holder && strcmp(holder, census_name(census, growth->row)) == 0)))
            return true;
    }
    return false;
}

/* A table of a fixed size fills without gaining items, as does what is loaded on first use. */
static bool may_be_warm_up(const reasoning *self, const holder_growth *growth) {
    return is_warming_up(self->context.past) && growth->rate < MOST_WARM_UP_RATE &&
           !(holder_growth_of_row(&self->known->heap, growth->row, growth->first).items > 0);
}

/* A stale word may point to a dead copy of a collection, which then seems to hold more and more:
 * all that the collection has dropped since. Where no frame is read exactly, words are all there
 * is. */
static bool may_be_garbage(const reasoning *self, const holder_growth *growth) {
    const heap_census *census = heap_series_last(&self->known->heap);
    return census->has_exact_stacks && !census->rows[growth->row].is_surely_alive;
}

/* Gen 2 GCs prove a leak that goes by fits, unless the snapshots show that little has been kept. */
static void review_leak_by_sizes(reasoning *self, const finding *found) {
    const heap_series *snapshots = &self->known->heap;
    const holder_list *holders = &self->drawn->holders;
    double seconds = snapshots->at_s[snapshots->count - 1] - snapshots->at_s[0];
    double gain = heap_series_last(&self->known->heap)->bytes - snapshots->censuses[0]->bytes;
    bool is_same_time = ns_to_seconds(found->to_ns - found->from_ns) < 2 * seconds;
    bool has_stopped = !holders->count || holders->items[0].course < COURSE_UNCLEAR;
    if (snapshots->count >= SERIES_LEAST_SNAPSHOTS && is_same_time &&
        (has_stopped || gain < found->rate * seconds / 4))
        verdict_drop(&self->context, KIND_MANAGED_LEAK);
    else if (holders->count && holders->items[0].rate > found->rate / 4)
        reasoning_blame_holder(self, &self->drawn->culprits[KIND_MANAGED_LEAK], &holders->items[0]);
}

static bool may_be_innocent(const reasoning *self, const holder_growth *growth) {
    return may_be_warm_up(self, growth) || may_be_garbage(self, growth);
}

static const char *explain_doubt(const reasoning *self, const holder_growth *growth) {
    if (may_be_garbage(self, growth))
        return "but only a word on a stack holds it, so it may be garbage";
    return self->known->heap.count < SERIES_LEAST_SNAPSHOTS
               ? "between only two snapshots, so it may be a cache that is filling"
               : "slowly or by fits, so it may be a cache that is filling";
}

static void note_other_courses(reasoning *self) {
    const heap_series *snapshots = &self->known->heap;
    verdict_context *context = &self->context;
    size_t last = snapshots->count - 1;
    double seconds = snapshots->at_s[last] - snapshots->at_s[0];
    bool has_noted = false;
    double all = heap_series_last(&self->known->heap)->bytes - snapshots->censuses[0]->bytes;
    context->hidden_heap_rate =
        holder_least_growth(heap_series_last(&self->known->heap)->bytes) / seconds;
    for (size_t i = 0; i < self->drawn->holders.count; i++) {
        const holder_growth *growth = &self->drawn->holders.items[i];
        const char *name = census_name(heap_series_last(&self->known->heap), growth->row);
        double gain = growth->bytes[last] - growth->bytes[0];
        context->hidden_heap_rate = fmax(context->hidden_heap_rate, growth->rate);
        if (has_noted || gain < LEAST_UNCLEAR_BYTES ||
            (growth->course == COURSE_RISING && !may_be_innocent(self, growth)))
            continue;
        has_noted = growth->course != COURSE_UP_AND_DOWN;
        if (growth->course == COURSE_FILLED) {
            WRITE(context->stopped_growth, "%.100s grew by %s, and then held.", name,
                  format_size(gain).text);
        } else if (growth->course >= COURSE_UNCLEAR) {
            context->unsettled |= KIND_BIT(KIND_MANAGED_LEAK);
            WRITE(context->result->missing, "%.100s grew by %s, %s.", name, format_size(gain).text,
                  explain_doubt(self, growth));
        }
    }
    if (!self->drawn->holders.heap_rises)
        return;
    context->hidden_heap_rate = fmax(context->hidden_heap_rate, all / seconds);
    if (!context->result->missing[0] && !context->result->finding_count &&
        all >= fmax(LEAST_UNCLEAR_BYTES,
                    holder_least_growth(heap_series_last(&self->known->heap)->bytes)))
        WRITE(context->result->missing,
              "Live data grew by %s, and between each two snapshots, but in no one holder.",
              format_size(all).text);
}

static void note_largest_holder(reasoning *self) {
    const heap_census *census = heap_series_last(&self->known->heap);
    holder_growth largest = {.first = self->known->heap.count - 1};
    double bytes = 0;
    for (uint32_t row = 0; row < census->keys.count; row++) {
        if (census->rows[row].kind == CENSUS_HOLDER && census->rows[row].bytes > bytes) {
            bytes = census->rows[row].bytes;
            largest.row = row;
        }
    }
    if (!(bytes > 0))
        return;
    finding *found = reasoning_add(self, KIND_LARGEST_HOLDER, NAN);
    reasoning_blame_holder(self, &self->drawn->culprits[KIND_LARGEST_HOLDER], &largest);
    WRITE(found->evidence, "It holds %s of the %s that are alive.", format_size(bytes).text,
          format_size(census->bytes).text);
}

static void reason_about_files(reasoning *self) {
    const heap_series *snapshots = &self->known->heap;
    const holder_growth *first = &self->drawn->holders.items[0];
    double gain = snapshots->count > 1
                      ? heap_series_last(&self->known->heap)->bytes - snapshots->censuses[0]->bytes
                      : 0;
    if (self->drawn->holders.count && first->course == COURSE_UNCLEAR &&
        gain >= HOLDER_LEAST_GROWTH_BYTES && first->bytes[1] - first->bytes[0] >= gain / 4) {
        add_leak(self, first);
        return;
    }
    note_largest_holder(self);
    WRITE(self->context.result->missing,
          snapshots->count > 1 ? "No holder stands out between the two files, which do not show "
                                 "native memory, threads or descriptors over time."
                               : "One file cannot show growth; --diff takes an older one.");
}

/* A rise that has stayed is a holder's, and the snapshots have judged that. */
static void drop_jump(reasoning *self) {
    const finding *spike = reasoning_find(self, KIND_SPIKE);
    if (spike && spike->is_jump && self->known->heap.count >= SERIES_LEAST_SNAPSHOTS)
        verdict_drop(&self->context, KIND_SPIKE);
}

void reason_about_heap(reasoning *self) {
    const holder_list *holders = &self->drawn->holders;
    if (!self->known->heap.count)
        return;
    if (self->known->is_of_files) {
        reason_about_files(self);
        return;
    }
    drop_jump(self);
    for (size_t i = 0; i < holders->count && holders->items[i].course == COURSE_RISING; i++) {
        if (!is_side_effect(self, &holders->items[i]) &&
            !may_be_innocent(self, &holders->items[i])) {
            add_leak(self, &holders->items[i]);
            return;
        }
    }
    if (reasoning_find(self, KIND_MANAGED_LEAK))
        review_leak_by_sizes(self, reasoning_find(self, KIND_MANAGED_LEAK));
    if (!reasoning_find(self, KIND_MANAGED_LEAK) && self->known->heap.count > 1)
        note_other_courses(self);
}
