#include "memory/clr/runtime.h"

#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"
#include "memory/clr/threads.h"
#include "memory/clr/type_index.h"
#include "memory/image/symbols.h"

#include <stdlib.h>

enum {
    MAX_DAC_ENTRIES = 64,
    MAX_LIBRARIES = 4096,
    CHECKED_TYPES = 64,
    /* In GcDacVars. */
    GC_GENERATION_COUNT = 16,
    GC_VARIANT = 24,
    GC_HEAP_COUNT = 176,
    GC_INVALID_COUNT = 192,
};

#define READABLE_RELEASES "it reads .NET 6 to 11 on x86-64, and 10 and 11 on arm64"

/* g_dacTable, the addresses of the runtime's variables. They have no names. */
typedef struct {
    uint64_t base, address;
    bool is_relative; /* up to .NET 6 */
    uint32_t gc_entry;
} dac_table;

static uint64_t variable_at(image *space, const dac_table *table, uint64_t index) {
    return table->is_relative ? table->base + image_u32(space, table->address + 4 * index)
                              : image_u64(space, table->address + 8 * index);
}

/* The GC's entry is known by what it leads to: a version of 1 or 2, and five generations. */
static bool find_gc_entry(image *space, dac_table *table) {
    for (int form = 0; form < 2; form++) {
        table->is_relative = form;
        for (table->gc_entry = 0; table->gc_entry < MAX_DAC_ENTRIES; table->gc_entry++) {
            uint64_t block = image_u64(space, variable_at(space, table, table->gc_entry));
            uint8_t version = image_u8(space, block);
            if ((version == 1 || version == 2) &&
                image_u64(space, block + GC_GENERATION_COUNT) == 5)
                return true;
        }
    }
    return false;
}

static const image_mapping *find_coreclr(const image_facts *facts) {
    for (size_t i = 0; i < facts->mapping_count; i++)
        if (!facts->mappings[i].offset &&
            text_starts_with(text_basename(facts->mappings[i].path), "libcoreclr.so"))
            return &facts->mappings[i];
    return NULL;
}

/* A single-file app is its own runtime, and is mapped several times over. */
static bool find_table(image *space, dac_table *table, bool *is_native_aot) {
    const image_facts *facts = image_get_facts(space);
    const image_mapping *coreclr = find_coreclr(facts);
    for (size_t i = 0, tried = 0; i < facts->mapping_count && tried < MAX_LIBRARIES; i++) {
        const image_mapping *mapping = &facts->mappings[i];
        if (mapping->offset || (coreclr && mapping != coreclr) ||
            text_ends_with(mapping->path, ".dll"))
            continue;
        tried++;
        *table =
            (dac_table){.base = mapping->start,
                        .address = image_find_symbol(space, mapping->start, "g_dacTable").address};
        if (table->address && find_gc_entry(space, table))
            return true;
        *is_native_aot |=
            image_find_symbol(space, mapping->start, "DotNetRuntimeDebugHeader").address != 0;
    }
    return false;
}

/* The shared framework's folder is named for its version. 0 for an app that carries its own. */
static long major_by_folder(const image_facts *facts) {
    static const char folder[] = "/Microsoft.NETCore.App/";
    const image_mapping *coreclr = find_coreclr(facts);
    const char *found = coreclr ? strstr(coreclr->path, folder) : NULL;
    return found ? strtol(found + strlen(folder), NULL, 10) : 0;
}

static bool refuse_release(const image_facts *facts, long major, error *err) {
    const char *machine = facts->machine == MACHINE_ARM64 ? " on arm64" : "";
    if (major)
        error_set(err, ERROR_UNSUPPORTED, "clrwatch does not know the memory layout of .NET %ld%s",
                  major, machine);
    else
        error_set(err, ERROR_UNSUPPORTED,
                  "clrwatch does not know the memory layout of its release of .NET%s", machine);
    return with_remedy(err, READABLE_RELEASES "; 'clrwatch heap -p PID' works on any running one");
}

bool clr_check_release(int major, error *err) {
    return !major || clr_layout_find(&(clr_layout){0}, major, MACHINE_X64, NULL) ||
           refuse_release(&(image_facts){0}, major, err);
}

static bool refuse_cut(const image_facts *facts, error *err) {
    return fail(err, ERROR_BAD_INPUT,
                "it is cut short, at %s of %s, and the runtime's own tables are in the rest",
                format_size((double)facts->size).text,
                format_size((double)facts->size + (double)facts->missing_bytes).text) ||
           with_remedy(err, "copy it again; if the disk was full, take another");
}

static bool explain_no_table(const image_facts *facts, bool is_native_aot, error *err) {
    long major = major_by_folder(facts);
    if (is_native_aot)
        return fail(err, ERROR_UNSUPPORTED,
                    "it is of a NativeAOT app, whose types have no names in a dump") ||
               with_remedy(err, "open it in gdb or lldb, with the app's symbols");
    if (!clr_check_release((int)major, err))
        return false;
    if (facts->missing_bytes)
        return refuse_cut(facts, err);
    if (!find_coreclr(facts))
        return fail(err, ERROR_BAD_INPUT, "no .NET runtime can be found in it");
    return fail(err, ERROR_BAD_INPUT,
                "the runtime's tables cannot be found in it: it had not started, or the dump "
                "leaves them out") ||
           with_remedy(
               err, "a core by gcore or the kernel needs the same libcoreclr.so, at its old path");
}

/* The text with the version is missing from most dumps. 0 if it is none that we know. */
static long find_major(const clr_runtime *clr, const dac_table *table, bool has_descriptor) {
    const char *product = clr_described_text(clr->descriptor, "RuntimeProductVersionString");
    uint8_t gc_major = image_u8(clr->space, clr->gc_variables);
    uint8_t gc_minor = image_u8(clr->space, clr->gc_variables + 1);
    if (product)
        return strtol(product, NULL, 10);
    if (has_descriptor)
        return gc_minor <= 1 ? 9 : gc_minor == 4 ? 10 : gc_minor == 9 ? 11 : 0;
    return table->is_relative ? 6 : gc_major == 1 ? 7 : 8;
}

static void read_variables(clr_runtime *clr, const dac_table *table) {
    image *space = clr->space;
    const clr_descriptor *described = clr->descriptor;
    uint64_t gc = clr->gc_variables;
    uint64_t entry = table->gc_entry;
    clr->code_range_map = clr_described_global(described, "ExecutionManagerCodeRangeMapAddress",
                                               clr->major >= 8 ? variable_at(space, table, 0) : 0);
    clr->thread_store = image_u64(
        space,
        clr_described_global(described, "ThreadStore",
                             variable_at(space, table, entry - clr->layout.store_before_gc)));
    clr->finalizer_thread =
        image_u64(space, clr_described_global(described, "FinalizerThread",
                                              variable_at(space, table, entry - 3)));
    clr->app_domain = image_u64(
        space, clr_described_global(described, "AppDomain", variable_at(space, table, entry + 1)));
    clr->is_server_gc = image_u64(space, gc + GC_HEAP_COUNT) != 0;
    clr->has_regions =
        image_u8(space, clr->major >= 10 ? image_u64(space, gc + GC_VARIANT) : gc + 1) & 1;
    clr->gc_flag = image_u64(space, gc + GC_INVALID_COUNT);
    clr->is_in_gc = image_u32(space, clr->gc_flag) != 0;
}

static bool lists_finalizer_thread(clr_runtime *clr) {
    clr_thread_list threads = clr_threads(clr);
    bool found = false;
    for (size_t i = 0; i < threads.count; i++)
        found |= threads.items[i].address == clr->finalizer_thread;
    free(threads.items);
    return found;
}

/* Each type that the first module lists must say that it is that row of that module. */
static bool types_agree(clr_runtime *clr) {
    const clr_module_list *modules = clr_modules(clr);
    for (uint32_t row = 1; modules->count && row <= CHECKED_TYPES; row++) {
        const clr_type *type = clr_type_at(clr, clr_module_type(clr, modules->items[0], row));
        if (type && (type->row != row || type->module != modules->items[0]))
            return false;
    }
    return modules->count > 0;
}

static bool find_release(clr_runtime *clr, error *err) {
    const image_facts *facts = image_get_facts(clr->space);
    dac_table table;
    bool is_native_aot = false;
    if (!find_table(clr->space, &table, &is_native_aot))
        return explain_no_table(facts, is_native_aot, err);
    uint64_t descriptor =
        image_find_symbol(clr->space, table.base, "DotNetRuntimeContractDescriptor").address;
    clr->base = table.base;
    clr->descriptor = clr_descriptor_read(clr->space, descriptor);
    clr->gc_variables = image_u64(clr->space, variable_at(clr->space, &table, table.gc_entry));
    long major = find_major(clr, &table, descriptor != 0);
    long by_folder = major_by_folder(facts);
    if (by_folder && by_folder != major)
        return refuse_release(facts, by_folder, err);
    if (major > INT16_MAX || major < 0 ||
        !clr_layout_find(&clr->layout, (int)major, facts->machine, clr->descriptor))
        return refuse_release(facts, major, err);
    clr->major = (int)major;
    read_variables(clr, &table);
    return true;
}

static bool check_layout(clr_runtime *clr, error *err) {
    const image_facts *facts = image_get_facts(clr->space);
    if (lists_finalizer_thread(clr) && types_agree(clr))
        return true;
    if (facts->missing_bytes)
        return refuse_cut(facts, err);
    return fail(
        err, ERROR_UNSUPPORTED,
        "its runtime's threads and types are not where .NET %d has them: the dump is damaged, or "
        "was taken as the runtime started, or is of a build that clrwatch does not know",
        clr->major);
}

clr_runtime *clr_open(image *space, error *err) {
    clr_runtime *clr = must_alloc(sizeof *clr);
    clr->space = space;
    if (find_release(clr, err) && check_layout(clr, err))
        return clr;
    clr_close(clr);
    return NULL;
}

bool clr_find_gc(clr_runtime *clr, image *space, error *err) {
    *clr = (clr_runtime){.space = space};
    bool is_known = find_release(clr, err);
    clr_descriptor_free(clr->descriptor);
    clr->descriptor = NULL;
    return is_known && clr->gc_flag;
}

uint64_t clr_find_gc_flag(image *space, error *err) {
    clr_runtime clr;
    return clr_find_gc(&clr, space, err) ? clr.gc_flag : 0;
}

void clr_close(clr_runtime *clr) {
    if (!clr)
        return;
    clr_type_index_free(clr);
    clr_types_free(clr);
    clr_modules_free(clr);
    clr_descriptor_free(clr->descriptor);
    free(clr);
}
