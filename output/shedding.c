#include "output/shedding.h"

bool shedding_keeps(shedding *shed, int64_t time_ns, sink *out) {
    if (!shed->middle_ns || time_ns >= shed->middle_ns + shed->interval_ns / 2) {
        shed->middle_ns = time_ns;
        shed->drops_earlier = shed->drops_latest;
        shed->drops_latest = sink_backlog(out) >= SINK_MAX_BACKLOG;
        shed->dropped += shed->drops_latest;
    }
    return !(time_ns < shed->middle_ns - shed->interval_ns / 2 ? shed->drops_earlier
                                                               : shed->drops_latest);
}
