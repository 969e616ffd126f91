#include "counters/gauges.h"
#include "serve/serving.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

LIVE_TEST(serve_metrics, processes_of_one_name_come_and_go) {
    const char *name = unique_name("Shop");
    service server = SERVE("-n", name);
    WAIT_FOR(server.process, said(server.process, format("waiting for %s", name)));
    CHECK(own_value(server, "clrwatch_targets") == 0);

    app small = app_start((app_options){.alias = name, .runtime = 3});
    app large =
        app_start((app_options){.alias = name, .runtime = 10, .arguments = WORDS("healthy")});
    app_do(&large, "hold 50");
    await_served(server, &small);
    WAIT_FOR(server.process, value_of(server, "clrwatch_heap_bytes", &large) > 50e6);
    CHECK(!(value_of(server, "clrwatch_heap_bytes", &small) > 50e6));
    const char *both = scrape(server);
    CHECK(contains(both, format("\nclrwatch_rss_bytes{pid=\"%s\",name=\"%s\"", small.pid, name)));
    CHECK(contains(both, "\nclrwatch_targets 2\n"));
    CHECK(!contains(both, "healthy") && !contains(both, "fx-version") &&
          !contains(both, "dotnet_"));
    check_with_promtool(both);

    app_exit(&small);
    WAIT_FOR(server.process, !contains(scrape(server), format("pid=\"%s\"", small.pid)));
    CHECK(own_value(server, "clrwatch_targets") == 1);
    await_progress(server, &large, 1);
    EXPECT_CLEAN_STOP(server.process);
    CHECK(equal(child_stdout(server.process), ""));
    app_do(&large, "release");
}

static double full_collections(service server, const app *shop) {
    return value_in(scrape(server), "clrwatch_gc_collections_total", shop->pid, "generation=\"2\"");
}

static void check_totals(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    service server = SERVE("-p", shop.pid);
    await_served(server, &shop);
    CHECK(isnan(value_of(server, "clrwatch_heap_live_bytes", &shop)));
    for (int i = 0; i < 7; i++)
        app_do(&shop, "collect");
    WAIT_FOR(server.process, full_collections(server, &shop) >= 7);
    CHECK(full_collections(server, &shop) == 7);
    WAIT_FOR(server.process, value_of(server, "clrwatch_gc_pause_seconds_total", &shop) > 0);
    WAIT_FOR(server.process, value_of(server, "clrwatch_heap_live_bytes", &shop) > 0);

    app_do(&shop, "hold 30");
    WAIT_FOR(server.process, value_of(server, "clrwatch_alloc_bytes_total", &shop) > 29e6);
    CHECK(value_of(server, "clrwatch_alloc_bytes_total", &shop) < 100e6);
    WAIT_FOR(server.process, value_of(server, "clrwatch_cpu_seconds_total", &shop) > 0);
    app_exit(&shop);
    EXPECT_EXIT_SAYING(server.process, DONE, "exited");
}

LIVE_TEST(serve_metrics, rates_become_exact_totals) {
    check_totals(8);
}

LIVE_TEST(full_serve_metrics, rates_become_exact_totals_on_6_and_10) {
    check_totals(6);
    check_totals(10);
}

LIVE_TEST(serve_metrics, counters_and_instruments_follow_the_conventions) {
    app gauges = start_gauges(10);
    service server = SERVE("-p", gauges.pid, "--counters",
                           "System.Runtime,Test.Shop,Test.Tagged,Test-Shop,Test-Awkward");
    WAIT_FOR(server.process,
             value_of(server, "dotnet_test_shop_temperature_celsius", &gauges) == 21.5);
    app_do(&gauges, "sell 5");
    app_do(&gauges, "sell 2");
    WAIT_FOR(server.process, value_in(scrape(server), "dotnet_test_shop_orders_total", gauges.pid,
                                      ",colour=\"red\",size=\"9\"") == 7);
    WAIT_FOR(server.process, (app_do(&gauges, "sell 1"),
                              fabs(value_in(scrape(server), "dotnet_test_shop_latency_seconds",
                                            gauges.pid, ",quantile=\"0.95\",route=\"/pay\"") -
                                   0.008) < 0.0005));
    WAIT_FOR(server.process, value_in(scrape(server), "dotnet_test_tagged_lifts", gauges.pid,
                                      ",floor=\"1\",region=\"eu\",wing=\"west\"") == 3);
    WAIT_FOR(server.process,
             value_of(server, "dotnet_process_memory_working_set_bytes", &gauges) > 1e6);
    await_served(server, &gauges);
    const char *metrics = scrape(server);
    CHECK(!contains(metrics, "\x1b") && !contains(metrics, "NaN"));
    check_with_promtool(metrics);
    EXPECT_CLEAN_STOP(server.process);
}

static int start_prometheus(service scraped) {
    static const char before_port[] = "msg=\"Listening on\" address=127.0.0.1:";
    if (!find_program("prometheus"))
        skip("needs prometheus: run scripts/setup");
    write_file("prometheus.yml", format("scrape_configs:\n"
                                        "  - job_name: clrwatch\n"
                                        "    scrape_interval: 2s\n"
                                        "    static_configs: [{targets: ['127.0.0.1:%d']}]\n",
                                        scraped.port));
    child *prometheus =
        child_start(WORDS("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                          "--web.listen-address=127.0.0.1:0"),
                    (child_options){0});
    WAIT_FOR(prometheus, contains(whole_lines(child_stderr(prometheus)), before_port) &&
                             contains(child_stderr(prometheus), "ready to receive"));
    return (int)strtol(strstr(child_stderr(prometheus), before_port) + strlen(before_port), NULL,
                       10);
}

static json_t *first_result(int port, const char *query) {
    json_t *answer = json_parse(fetch(port, format("/api/v1/query?query=%s", query)));
    return json_array_get(json_object_get(json_object_get(answer, "data"), "result"), 0);
}

LIVE_TEST(serve_metrics, prometheus_scrapes_the_heap_of_an_awkwardly_named_shop) {
    const char *name = format("%s \"a\"} 1\nup{b=\"é", unique_name("Shop"));
    app shop = app_start((app_options){.alias = name});
    app_do(&shop, "hold 50");
    service server = SERVE("-n", name);
    await_served(server, &shop);
    int port = start_prometheus(server);

    json_t *found = NULL;
    WAIT_FOR(server.process, (found = first_result(port, "clrwatch_heap_bytes")) != NULL);
    double heap =
        strtod(json_string_value(json_array_get(json_object_get(found, "value"), 1)), NULL);
    CHECK(heap > 50e6 && fabs(heap - app_number(&shop, "heap")) < 10e6);
    CHECK(equal(text_member(json_object_get(found, "metric"), "name"), name));
    CHECK(equal(text_member(json_object_get(found, "metric"), "pid"), shop.pid));
    EXPECT_CLEAN_STOP(server.process);
}
