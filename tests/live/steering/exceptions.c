#include "steering/bench.h"

LIVE_TEST(steering, an_added_rule_on_an_exception_gets_its_session) {
    app faulty = app_start((app_options){.name = "Faulty"});
    bench run;
    watcher_config config = bench_config(&run, &faulty, "clrwatch");
    bench_start(&run, &config);
    bench_add_rule(&run, "exception TimeoutException");
    RUN_UNTIL(&run, bench_count(&run, "armed: exception"));
    app_do(&faulty, "stall");
    RUN_UNTIL(&run, bench_count(&run, "captured:"));
    CHECK(bench_end(&run) == DONE);
    app_exit(&faulty);
}
