/* The Gauges app, and rows that it gives. */
#pragma once

#include "counters/timeline.h"

#define SOURCE_BEAT "Test-Shop", "Beat"
#define SOURCE_DEPTH "Test-Shop", "Depth (m)[site:north;shaft:2]"
#define METER_BEAT "Test.Shop", "beat"
#define TEMPERATURE "Test.Shop", "temperature (Cel)"

static inline app start_gauges(int runtime) {
    return app_start((app_options){.name = "Gauges", .runtime = runtime});
}
