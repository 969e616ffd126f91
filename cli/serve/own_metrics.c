#include "cli/serve/own_metrics.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "output/prometheus/text.h"
#include "proc/usage_reader.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct own_metrics {
    process self;
    usage_reader *usage; /* NULL where /proc does not show us */
    int64_t started_ms;
    double capture_limit;
};

own_metrics *own_metrics_new(double capture_limit) {
    own_metrics *own = must_alloc(sizeof *own);
    error ignored;
    if (process_open(&own->self, getpid(), &ignored))
        own->usage = usage_reader_new(&own->self);
    own->started_ms = clock_now().unix_ms;
    own->capture_limit = capture_limit;
    return own;
}

void own_metrics_free(own_metrics *own) {
    usage_reader_free(own->usage);
    process_close(&own->self);
    free(own);
}

/* Under the names that every exporter gives them. */
static void write_process(own_metrics *own, buffer *out) {
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    prometheus_add_single(out, "process_cpu_seconds_total", METRIC_COUNTER, "clrwatch's CPU time",
                          (double)used.tv_sec + ns_to_seconds(used.tv_nsec));
    prometheus_add_single(out, "process_start_time_seconds", METRIC_GAUGE,
                          "When clrwatch started, in Unix time", (double)own->started_ms / 1000);
    prometheus_add_single(out, "process_max_fds", METRIC_GAUGE,
                          "How many descriptors clrwatch may have open", file_most_open());
    process_usage usage;
    if (!own->usage ||
        !usage_reader_read(own->usage, USAGE_PAGES | USAGE_FDS, clock_steady_ns(), &usage))
        return;
    prometheus_add_single(out, "process_open_fds", METRIC_GAUGE, "clrwatch's open descriptors",
                          usage.fds);
    prometheus_add_single(out, "process_resident_memory_bytes", METRIC_GAUGE,
                          "clrwatch's resident memory", usage.rss);
    prometheus_add_single(out, "process_virtual_memory_bytes", METRIC_GAUGE,
                          "clrwatch's address space", usage.virtual_size);
}

static void write_http(http_counts served, buffer *out) {
    static const char requests[] = "clrwatch_http_requests_total";
    prometheus_add_family(out, requests, METRIC_COUNTER,
                          "Requests; those past a limit are refused");
    prometheus_add_line(out, requests, "outcome=\"answered\"", "", (double)served.answered);
    prometheus_add_line(out, requests, "outcome=\"refused\"", "", (double)served.refused);
    prometheus_add_single(out, "clrwatch_http_dropped_connections_total", METRIC_COUNTER,
                          "Connections closed for being slow, or for room", (double)served.dropped);
    prometheus_add_single(out, "clrwatch_http_connections", METRIC_GAUGE, "Open connections",
                          (double)served.open);
}

void own_metrics_write(own_metrics *own, http_counts served, buffer *out) {
    prometheus_add_single(out, "clrwatch_capture_limit_bytes", METRIC_GAUGE,
                          "The most that all captures may take", own->capture_limit);
    prometheus_add_family(out, "clrwatch_build_info", METRIC_GAUGE, "Always 1");
    prometheus_add_line(out, "clrwatch_build_info", "version=\"" CLRWATCH_VERSION "\"", "", 1);
    write_http(served, out);
    write_process(own, out);
}
