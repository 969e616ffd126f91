/* What can leak outside the GC heap: assemblies, threads, descriptors, native memory and address
 * space. Some of them bring others with them, so only growth beyond that is a finding. */
#include "analysis/inquiry.h"

#include <math.h>

#define LEAST_ADDRESS_SPACE 16e6
/* A thread's stack, and a malloc arena of its own. */
#define ADDRESS_SPACE_PER_THREAD 80e6
/* The runtime's own structures for a small assembly or a thread. */
#define NATIVE_PER_LEAKED_THING 100e3
/* Card tables, mark arrays and the like, with room to spare. */
#define GC_BOOKKEEPING_SHARE 0.1
#define USER_ADDRESS_SPACE 0x1p47

typedef struct {
    finding_kind kind;
    vital_id vital;
    const char *what, *advice;
} counted;

static const counted assemblies = {
    KIND_ASSEMBLY_LEAK, VITAL_ASSEMBLIES, "Loaded assemblies",
    "Code that makes an assembly each time, such as new XmlSerializer with overrides, a script "
    "or a proxy, or a load context that is never unloaded. In the dump: dumpdomain."};
static const counted threads = {
    KIND_THREAD_LEAK, VITAL_THREADS, "Threads",
    "Many threads with one stack: they wait for something that never comes. In the dump: pstacks."};
static const counted descriptors = {
    KIND_HANDLE_LEAK, VITAL_FDS, "Open descriptors",
    "Files, sockets or pipes that are not disposed, such as a new HttpClient for each request."};

static trend trend_of_track(const inquiry *ask, const track *values, double counts_from) {
    curve line = inquiry_curve(ask, values);
    curve_lift_dips(&line);
    trend found = trend_of(&line, counts_from);
    curve_free(&line);
    return found;
}

/* Of another figure, over the same time. 0 if that falls or is unknown. */
static double growth_beside(const inquiry *ask, const track *values, const trend *growth) {
    curve line = inquiry_curve(ask, values);
    double amount = curve_at(&line, growth->to_ns) - curve_at(&line, growth->from_ns);
    curve_free(&line);
    return fmax(amount, 0);
}

static double seconds_of(const trend *growth) {
    return ns_to_seconds(growth->to_ns - growth->from_ns);
}

/* NULL unless it is rising. */
static finding *add_growth(inquiry *ask, finding_kind kind, const char *what, const trend *growth) {
    short_text (*amount)(double) =
        finding_kinds[kind].unit[0] == 'B' ? format_size : format_grouped;
    short_text gain = amount(round(growth->to - growth->from));
    if (growth->shape == TREND_SETTLED && kind != KIND_VIRTUAL_GROWTH)
        inquiry_note_settled(ask, what, gain.text, growth);
    if (growth->shape == TREND_UNCLEAR)
        inquiry_miss(ask, "%s grew by %s, %s: it takes longer to see whether that goes on.", what,
                     gain.text,
                     growth->is_new ? "only just now" : "ever more slowly or in a few steps");
    if (growth->shape != TREND_RISING)
        return NULL;
    finding *found = inquiry_add(ask, kind, growth->from_ns, growth->to_ns, growth->rate);
    WRITE(found->evidence, "%s grew by %s in %s, with no sign of an end.", what, gain.text,
          format_duration(seconds_of(growth)).text);
    return found;
}

static finding *judge_count(inquiry *ask, const counted *thing, trend *growth) {
    const track *values = &ask->past->vitals[thing->vital];
    *growth = trend_of_track(ask, values, fmax(LEAST_COUNT, 0.02 * values->least));
    finding *found = add_growth(ask, thing->kind, thing->what, growth);
    if (!found)
        return NULL;
    WRITE(found->evidence, "There are %s now.", format_grouped(round(growth->to)).text);
    WRITE(found->advice, "%s", thing->advice);
    WRITE(found->next_step,
          thing == &descriptors ? "ls -l /proc/%d/fd" : "clrwatch dump -p %d --type heap",
          ask->past->pid);
    inquiry_set_memory_limit(ask, found,
                             growth_beside(ask, &ask->past->vitals[VITAL_PRIVATE], growth) /
                                 seconds_of(growth));
    return found;
}

static void judge_counts(inquiry *ask) {
    const history *past = ask->past;
    process_limits limits =
        past->map_time.steady_ns ? past->map.limits : (process_limits){NAN, NAN, NAN, NAN, NAN};
    trend growth;
    judge_count(ask, &assemblies, &growth);
    finding *found = judge_count(ask, &threads, &growth);
    if (found) {
        double pooled = growth_beside(ask, &past->vitals[VITAL_THREADPOOL_THREADS], &growth);
        if (pooled >= (growth.to - growth.from) / 2)
            WRITE(found->evidence,
                  "Most are the thread pool's, which adds threads while work blocks the others.");
        finding_set_limit(found, (limits.threads - growth.to) / growth.rate,
                          "the limit of %s threads", format_grouped(limits.threads).text);
    }
    found = judge_count(ask, &descriptors, &growth);
    if (found)
        finding_set_limit(found, (limits.fds - growth.to) / growth.rate,
                          "the limit of %s descriptors", format_grouped(limits.fds).text);
}

static double vital_at(const history *past, vital_id id, int64_t time_ns) {
    const track_point *point = track_at(&past->vitals[id], time_ns);
    return point ? point->most : NAN;
}

static curve private_beyond_gc(const inquiry *ask) {
    curve heap = inquiry_curve(ask, &ask->past->vitals[VITAL_HEAP]);
    curve all = inquiry_curve(ask, &ask->past->vitals[VITAL_PRIVATE]);
    curve rest = {0};
    for (size_t i = 0; i < heap.count && all.count; i++) {
        int64_t time_ns = heap.items[i].time_ns;
        double gc = fmax(vital_at(ask->past, VITAL_HEAP_COMMITTED, time_ns), heap.items[i].most);
        double beyond = curve_at(&all, time_ns) - gc;
        curve_add(&rest, time_ns, beyond, beyond);
    }
    curve_free(&heap);
    curve_free(&all);
    return rest;
}

/* What the GC has committed is as of its last run. Until the heap outgrows that figure, its growth
 * may be in new pages that would pass for native. */
static double hidden_heap_growth(const inquiry *ask, const trend *growth) {
    const history *past = ask->past;
    track_point committed =
        track_between(&past->vitals[VITAL_HEAP_COMMITTED], growth->from_ns, INT64_MAX);
    double slack = committed.least - vital_at(past, VITAL_HEAP, growth->from_ns);
    bool was_renewed =
        track_between(&past->gc_after, time_between(growth->from_ns, growth->to_ns, 0.5), INT64_MAX)
            .count;
    return was_renewed
               ? 0
               : fmin(growth_beside(ask, &past->vitals[VITAL_HEAP], growth), fmax(slack, 0));
}

static trend trend_beyond_gc(const inquiry *ask) {
    curve rest = private_beyond_gc(ask);
    trend found = trend_of(&rest, inquiry_least_bytes(ask->past->vitals[VITAL_PRIVATE].least));
    curve_free(&rest);
    return found;
}

static void judge_native_memory(inquiry *ask) {
    const history *past = ask->past;
    const track *parts = past->map_parts;
    const track *all = &past->vitals[VITAL_PRIVATE];
    bool is_mapped = parts[MAP_NATIVE].count >= TREND_MIN_POINTS;
    if (!all->count)
        inquiry_miss(ask, "The kernel's figures are absent, so native memory was not judged.");
    trend growth = is_mapped ? trend_of_track(ask, &parts[MAP_NATIVE],
                                              inquiry_least_bytes(parts[MAP_NATIVE].least))
                             : trend_beyond_gc(ask);
    trend code = trend_of_track(ask, &parts[MAP_CODE],
                                fmax(inquiry_least_bytes(0), parts[MAP_CODE].least / 2));
    bool is_code = code.shape == TREND_RISING && growth.shape != TREND_RISING;
    growth = is_code ? code : growth;
    double gc_growth = fmax(growth_beside(ask, &parts[MAP_GC_HEAP], &growth),
                            growth_beside(ask, &past->vitals[VITAL_HEAP], &growth));
    double brought =
        GC_BOOKKEEPING_SHARE * gc_growth +
        NATIVE_PER_LEAKED_THING * seconds_of(&growth) *
            (inquiry_rate_of(ask, KIND_ASSEMBLY_LEAK) + inquiry_rate_of(ask, KIND_THREAD_LEAK));
    if (!is_mapped && !is_code)
        brought += hidden_heap_growth(ask, &growth);
    if (growth.to - growth.from <= brought)
        return;
    finding *found = add_growth(
        ask, KIND_NATIVE_LEAK, is_code ? "Jitted code and loader heaps" : "Native memory", &growth);
    if (!found)
        return;
    WRITE(found->evidence, is_mapped || is_code
                               ? "That is from the memory map, and outside the GC heap."
                               : "With no memory map to go by, that is private memory less what "
                                 "the GC has committed.");
    WRITE(found->advice, is_code ? "Code that is generated and kept: compiled expressions, regular "
                                   "expressions or dynamic methods."
                                 : "Native libraries and their wrappers: undisposed images, "
                                   "streams or certificates, and "
                                   "AllocHGlobal with no free. The map shows which mappings grow.");
    WRITE(found->next_step, "pmap -x %d", past->pid);
    inquiry_set_memory_limit(ask, found, growth.rate);
}

static void judge_address_space(inquiry *ask) {
    const history *past = ask->past;
    trend growth = trend_of_track(ask, &past->vitals[VITAL_VIRTUAL], LEAST_ADDRESS_SPACE);
    double touched = growth_beside(ask, &past->vitals[VITAL_USED], &growth);
    double brought =
        ADDRESS_SPACE_PER_THREAD * growth_beside(ask, &past->vitals[VITAL_THREADS], &growth) +
        BYTES_PER_LEAKED_THING * growth_beside(ask, &past->vitals[VITAL_ASSEMBLIES], &growth);
    /* malloc and the GC reserve in steps of 64 MB and more, so a few steps say nothing. */
    if (growth.shape != TREND_RISING || growth.to - growth.from <= 3 * touched + brought)
        return;
    finding *found = add_growth(ask, KIND_VIRTUAL_GROWTH, "Address space", &growth);
    WRITE(found->evidence, "Resident memory grew by %s, so it is reserved and never touched.",
          format_size(touched).text);
    WRITE(found->advice,
          "Mappings that are never unmapped, such as views of memory-mapped files, and "
          "native blocks that are allocated and never used.");
    WRITE(found->next_step, "pmap -x %d", past->pid);
    double limit =
        fmin(past->map_time.steady_ns ? past->map.limits.address_space : NAN, USER_ADDRESS_SPACE);
    finding_set_limit(found, (limit - growth.to) / growth.rate, "the limit of %s of address space",
                      format_size(limit).text);
}

void judge_resources(inquiry *ask) {
    judge_counts(ask);
    judge_native_memory(ask);
    judge_address_space(ask);
}
