#include "memory/clr/layout.h"

#include "base/memory.h"

/* From .NET 9 these are the descriptors' offsets, where those have them. The rest were measured. */
#define NET_10_AND_11                                                                              \
    .store_before_gc = 4, .first_thread = 88, .thread_locals = 32, .allocation_context = 8,        \
    .assemblies = 576, .steps_to_base = 1, .to_base = {224}, .emitted_metadata = 840,              \
    .types = 416, .instantiations = 600, .first_bucket = 3, .handle_segments = 56,                 \
    .handle_kinds = 13
#define NET_10 .major = 10, NET_10_AND_11, .steps_to_module = 2, .to_module = {0, 16}
#define NET_11                                                                                     \
    .major = 11, NET_10_AND_11, .steps_to_module = 1, .to_module = {16}, .links_threads = true

// clang-format off
static const clr_layout layouts[] = {
    {.major = 6, .store_before_gc = 18, .first_thread = 160, .next_thread = 240, .os_id = 432,
     .stack_base = 256, .last_thrown = 472, .thread_statics = 1096, .allocation_context = 88,
     .assemblies = 2312, .steps_to_module = 1, .to_module = {32},
     .steps_to_base = 4, .to_base = {16, 8, 112, 8}, .emitted_metadata = 1736,
     .types = 648, .static_storage = 1256,
     .handle_segments = 200, .handle_kinds = 12},
    {.major = 7, .store_before_gc = 17, .first_thread = 160, .next_thread = 232, .os_id = 424,
     .stack_base = 248, .last_thrown = 464, .thread_statics = 1088, .allocation_context = 88,
     .assemblies = 2160, .steps_to_module = 1, .to_module = {24},
     .steps_to_base = 4, .to_base = {264, 8, 112, 8}, .emitted_metadata = 1688,
     .types = 752, .static_storage = 1224,
     .instantiations = 1000, .first_bucket = 2, .handle_segments = 200, .handle_kinds = 12},
    {.major = 8, .store_before_gc = 4, .first_thread = 160, .next_thread = 232, .os_id = 424,
     .stack_base = 248, .last_thrown = 464, .thread_statics = 1080, .allocation_context = 88,
     .assemblies = 2544, .steps_to_module = 1, .to_module = {24},
     .steps_to_base = 4, .to_base = {272, 8, 120, 8}, .emitted_metadata = 1688,
     .types = 752, .static_storage = 1224,
     .instantiations = 968, .first_bucket = 3, .handle_segments = 48, .handle_kinds = 12},
    {.major = 9, .store_before_gc = 4, .first_thread = 160, .next_thread = 112, .os_id = 296,
     .stack_base = 120, .last_thrown = 336, .thread_statics = 928, .thread_locals = 32,
     .assemblies = 1824, .steps_to_module = 1, .to_module = {16},
     .steps_to_base = 1, .to_base = {288}, .emitted_metadata = 1120, .types = 624,
     .instantiations = 808, .first_bucket = 3, .handle_segments = 48, .handle_kinds = 12},
    {NET_10, .next_thread = 112, .os_id = 296, .stack_base = 120, .last_thrown = 336,
     .thread_statics = 568},
    {NET_11, .next_thread = 112, .os_id = 224, .stack_base = 120, .last_thrown = 264,
     .thread_statics = 496},
    {NET_10, .machine = MACHINE_ARM64, .next_thread = 152, .os_id = 336, .stack_base = 160,
     .last_thrown = 376, .thread_statics = 608},
    {NET_11, .machine = MACHINE_ARM64, .next_thread = 152, .os_id = 272, .stack_base = 160,
     .last_thrown = 312, .thread_statics = 544},
};
// clang-format on

static void take_described(clr_layout *layout, const clr_descriptor *descriptor) {
    const struct {
        uint32_t *offset;
        const char *type, *field;
    } described[] = {
        {&layout->first_thread, "ThreadStore", "FirstThreadLink"},
        {&layout->next_thread, "Thread", "LinkNext"},
        {&layout->os_id, "Thread", "OSId"},
        {&layout->stack_base, "Thread", "CachedStackBase"},
        {&layout->last_thrown, "Thread", "LastThrownObject"},
        {&layout->thread_statics, "Thread", "ThreadLocalDataPtr"},
        {&layout->thread_locals, "Thread", "RuntimeThreadLocals"},
        {&layout->assemblies, "AppDomain", "DomainAssemblyList"},
        {&layout->assemblies, "AppDomain", "AssemblyList"},
        {&layout->to_base[0], "Module", "Base"},
        {&layout->emitted_metadata, "Module", "DynamicMetadata"},
        {&layout->types, "Module", "TypeDefToMethodTableMap"},
        {&layout->instantiations, "Module", "AvailableTypeParams"},
    };
    for (size_t i = 0; i < ARRAY_LEN(described); i++)
        *described[i].offset = clr_described_offset(descriptor, described[i].type,
                                                    described[i].field, *described[i].offset);
}

bool clr_layout_find(clr_layout *layout, int major, image_machine machine,
                     const clr_descriptor *descriptor) {
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
        if (layouts[i].major != major || layouts[i].machine != machine)
            continue;
        *layout = layouts[i];
        take_described(layout, descriptor);
        return true;
    }
    return false;
}
