#include "steering/bench.h"

#include <math.h>

static void await_loads(bench *run, size_t more) {
    size_t wanted = run->loads + more;
    RUN_UNTIL(run, run->loads >= wanted);
}

static void check_idle(bench *run) {
    const request_load *load = &run->past->requests;
    await_loads(run, 3);
    RUN_UNTIL(run, load->per_second == 0 && load->active == 0 && isnan(load->median_s) &&
                       isnan(load->p95_s));
}

static void check_requests(int runtime, const char *counters) {
    app web = app_start((app_options){.name = "Web", .runtime = runtime});
    bench run;
    watcher_config config = bench_config(&run, &web, counters);
    bench_start(&run, &config);
    check_idle(&run);
    CHECK(run.requests == 0);
    RUN_UNTIL(&run, (app_do(&web, "get 2"), run.longest_p95_s > 0));
    CHECK(run.longest_p95_s < 60);
    check_idle(&run);
    CHECK(run.requests > 0 && !bench_count(&run, "warning:") && !bench_count(&run, "Hosting"));
    CHECK(bench_end(&run) == DONE);
}

LIVE_TEST(requests, come_with_latency_on_net8) {
    check_requests(8, "clrwatch");
}

LIVE_TEST(requests, share_the_session_of_other_meters_on_net10) {
    check_requests(10, "System.Runtime");
}

LIVE_TEST(requests, keep_their_rate_past_the_limit_of_histograms) {
    app web = app_start((app_options){.name = "Web"});
    child *other = CLRWATCH("collect", "-p", web.pid, "-o", "other.csv", "--counters",
                            "Microsoft.AspNetCore.Server.Kestrel", "--maxHistograms", "1",
                            "--refresh-interval", "0.5");
    WAIT_FOR(other,
             (app_do(&web, "get 1"), contains(read_file("other.csv"), "connection.duration")));
    bench run;
    watcher_config config = bench_config(&run, &web, "clrwatch");
    bench_start(&run, &config);
    RUN_UNTIL(&run, bench_count(&run, "on its terms"));
    check_idle(&run);
    app_do(&web, "get 200");
    RUN_UNTIL(&run, run.requests > 0);
    check_idle(&run);
    CHECK(!bench_count(&run, "warning:"));
    CHECK(bench_end(&run) == DONE);
    EXPECT_CLEAN_STOP(other);
}
