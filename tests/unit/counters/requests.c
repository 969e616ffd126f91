#include "counters/requests.h"

#include "counters/history.h"
#include "support/expect.h"

static history *past;
static stream out;
static request_tally tally;

static void begin(void) {
    past = history_new(100);
    stream_subscribe(&out, history_observer(past));
    tally = request_tally_make(&out, 1);
}

static void end(void) {
    history_free(past);
}

TestSuite(requests, .init = begin, .fini = end);

static void count(double at_s, double requests, double active) {
    moment time = {seconds_to_ns(at_s), 1};
    series rate = {.kind = SERIES_INCREASE, .name = "requests-per-second"};
    series current = {.kind = SERIES_LEVEL, .name = "current-requests"};
    request_tally_note_counter(&tally, &(sample){&rate, time, requests, 1, NAN, true, NULL});
    request_tally_note_counter(&tally, &(sample){&current, time, active, 1, NAN, true, NULL});
}

static void route(double requests, double median, double p95) {
    request_tally_note_histogram(
        &tally, &(meter_histogram){HOSTING_PROVIDER, HOSTING_DURATION, requests, median, p95});
}

static void meter_tick(double at_s, double interval_s) {
    request_tally_end_meter_tick(&tally, seconds_to_ns(at_s), interval_s);
}

Test(requests, come_without_a_meter) {
    count(1, 40, -1);
    cr_expect(past->requests.per_second == 40 && past->requests.active == 0 &&
              isnan(past->requests.p95_s));
}

Test(requests, wait_for_the_nearest_latency_and_weigh_its_routes) {
    meter_tick(1.1, 1);
    count(2, 40, 3);
    cr_expect_eq(past->requests_time.steady_ns, 0);
    route(30, 1, 2);
    route(10, 5, 10);
    route(0, NAN, NAN);
    request_tally_note_histogram(&tally, &(meter_histogram){"Shop", "wait", 9, 9, 9});
    meter_tick(2.1, 1);
    cr_expect(past->requests.per_second == 40 && past->requests.median_s == 2 &&
              past->requests.p95_s == 4);
    meter_tick(2.9, 1);
    count(3, 0, 0);
    cr_expect(past->requests.per_second == 0 && isnan(past->requests.median_s));
}

Test(requests, go_on_when_the_meter_falls_silent) {
    meter_tick(1.1, 1);
    count(2, 1, 0);
    count(3, 2, 0);
    cr_expect(past->requests.per_second == 2 && past->requests_time.steady_ns == 3 * NS_PER_S);
}

Test(requests, take_latency_at_another_tools_pace) {
    route(1, 1, 1);
    meter_tick(0.5, 0.5);
    route(1, 3, 3);
    meter_tick(1, 0.5);
    count(1, 2, 0);
    cr_expect_eq(past->requests.median_s, 2);
    route(1, 7, 7);
    meter_tick(5, 5);
    count(6, 0, 0);
    cr_expect(isnan(past->requests.median_s));
    count(7, 1, 0);
    cr_expect_eq(past->requests.median_s, 7);
    count(20, 1, 0);
    cr_expect(isnan(past->requests.median_s));
}
