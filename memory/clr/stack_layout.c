#include "memory/clr/stack_layout.h"

#include "base/memory.h"
#include "memory/image/symbols.h"

#define FIRST_RELEASE 8
#define MOST_VARIABLES 160

#define FROM_NET_9                                                                                 \
    .managed_id = 16, .is_cooperative = 4, .top_frame = 8, .hijack = 152, .call_site = 24

/* By release, from the first. */
// clang-format off
static const clr_stack_layout layouts[] = {
    {.state = 8, .managed_id = 32, .is_cooperative = 12, .top_frame = 16, .hijack = 280,
     .call_site = 32, .managed_object = 432, .exception_in_flight = 480, .blocking_info = 1192,
     .ready_to_run = 1152, .methods_by_address = 432},
    {FROM_NET_9, .managed_object = 304, .exception_in_flight = 352,
     .ready_to_run = 1168, .methods_by_address = 432},
    {FROM_NET_9, .managed_object = 304, .exception_in_flight = 352,
     .ready_to_run = 704, .methods_by_address = 360},
    {FROM_NET_9, .managed_object = 232, .exception_in_flight = 280,
     .ready_to_run = 704, .methods_by_address = 376},
};
// clang-format on

static void take_described(clr_stack_layout *layout, const clr_descriptor *descriptor) {
    const struct {
        uint32_t *offset;
        const char *type, *field;
    } described[] = {
        {&layout->state, "Thread", "State"},
        {&layout->managed_id, "Thread", "Id"},
        {&layout->is_cooperative, "Thread", "PreemptiveGCDisabled"},
        {&layout->top_frame, "Thread", "Frame"},
        {&layout->managed_object, "Thread", "GCHandle"},
        {&layout->managed_object, "Thread", "ExposedObject"},
        {&layout->exception_in_flight, "Thread", "ExceptionTracker"},
        {&layout->call_site, "InlinedCallFrame", "CallSiteSP"},
        {&layout->ready_to_run, "Module", "ReadyToRunInfo"},
        {&layout->methods_by_address, "ReadyToRunInfo", "EntryPointToMethodDescMap"},
    };
    for (size_t i = 0; i < ARRAY_LEN(described); i++)
        *described[i].offset = clr_described_offset(descriptor, described[i].type,
                                                    described[i].field, *described[i].offset);
}

bool clr_stack_layout_check(int major, image_machine machine, error *err) {
    bool is_x64 = machine == MACHINE_X64;
    if ((size_t)(major - FIRST_RELEASE) >= ARRAY_LEN(layouts) || !is_x64)
        return fail(
                   err, ERROR_UNSUPPORTED,
                   "stacks are read from dumps of .NET 8 to 11 on x86-64, and this is of .NET %d%s",
                   major, is_x64 ? "" : " on arm64") ||
               with_remedy(err, "'clrwatch stacks -p PID' works on any running one");
    return true;
}

bool clr_stack_layout_find(clr_stack_layout *layout, const clr_runtime *clr, error *err) {
    if (!clr_stack_layout_check(clr->major, image_get_facts(clr->space)->machine, err))
        return false;
    *layout = layouts[clr->major - FIRST_RELEASE];
    take_described(layout, clr->descriptor);
    return true;
}

uint64_t clr_search_variables(clr_runtime *clr,
                              uint64_t (*accepts)(image *space, uint64_t variable, uint64_t wanted),
                              uint64_t wanted) {
    uint64_t table = image_find_symbol(clr->space, clr->base, "g_dacTable").address;
    uint64_t found = 0;
    for (uint64_t i = 0; i < MOST_VARIABLES && !found; i++)
        found = accepts(clr->space, image_u64(clr->space, table + 8 * i), wanted);
    return found;
}
