#include "capture/nettrace/fake_trace.h"

#include "base/clock.h"
#include "base/memory.h"
#include "support/trace_builder.h"

#include <stdlib.h>

static const char rundown[] = "Microsoft-Windows-DotNETRuntimeRundown";

void feed_event(profile_decoder *trace, const char *provider, uint32_t id, uint64_t thread,
                span payload, span stack) {
    static int64_t now_ns = NS_PER_S;
    event_metadata kind = {.id = 2 * id + (provider == rundown),
                           .provider = must_strdup(provider),
                           .name = (char[]){""},
                           .event_id = id};
    now_ns += NS_PER_MS;
    profile_decoder_add(trace,
                        &(nettrace_event){.metadata = &kind,
                                          .time_ns = now_ns,
                                          .thread = thread,
                                          .stack = stack,
                                          .payload = payload},
                        8);
    free(kind.provider);
}

void feed_sample(profile_decoder *trace, uint64_t thread, uint32_t tag, span stack) {
    feed_event(trace, "Microsoft-DotNETCore-SampleProfiler", 0, thread,
               (span){(const uint8_t *)&tag, 4}, stack);
}

profile *finish_with_rundown(profile_decoder *trace, uint16_t major) {
    static const char *const names[][2] = {
        {"App.Program", "Main"},
        {"App.Box`1[System.__Canon]", "Hot"},
        {"System.Threading.Thread", "Sleep"},
        {"System.Threading.Thread", "<PollGC>g__PollGCWorker|67_0"},
        {"", "a;b\n\"\x1b"},
        {"System.Threading.Monitor", "Enter_Slowpath"},
        {"System.Threading.LowLevelLifoSemaphore", "Block"},
        {"System.Threading.PortableThreadPool+WorkerThread", "WorkerThreadStart"},
        {"Interop+Sys", "WaitForSocketEvents"}};
    buffer payload = {0};
    for (uint32_t i = 0; i < ARRAY_LEN(names); i++) {
        buffer_truncate(&payload, 0);
        buffer_add_repeated(&payload, 0, 16);
        buffer_add_u64(&payload, METHOD_AT(i));
        buffer_add_u32(&payload, 0x100);
        buffer_add_u64(&payload, 0);
        payload_add_text(&payload, names[i][0]);
        payload_add_text(&payload, names[i][1]);
        feed_event(trace, rundown, 144, 1, buffer_span(&payload), (span){0});
    }
    buffer_truncate(&payload, 0);
    buffer_add_repeated(&payload, 0, 12);
    buffer_add_u16(&payload, major);
    feed_event(trace, rundown, 187, 1, buffer_span(&payload), (span){0});
    buffer_free(&payload);
    return profile_decoder_finish(trace, 0, true);
}

profile *sample_profile(void) {
    profile_decoder *trace = profile_decoder_new((profile_options){PROFILE_CPU, false, true, NULL});
    for (int i = 0; i < 4; i++)
        feed_sample(trace, 1, MANAGED, i ? STACK(HOT, MAIN) : STACK(MAIN));
    return finish_with_rundown(trace, 8);
}
