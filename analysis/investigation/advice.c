#include "analysis/investigation/advice.h"

#include "base/memory.h"

#define ANY_LEAK                                                                                   \
    (KIND_BIT(KIND_MANAGED_LEAK) | KIND_BIT(KIND_NATIVE_LEAK) | KIND_BIT(KIND_HANDLE_LEAK) |       \
     KIND_BIT(KIND_MAPPING_LEAK))
#define MANAGED KIND_BIT(KIND_MANAGED_LEAK)
#define BLOCKED (KIND_BIT(KIND_STARVATION) | KIND_BIT(KIND_THREAD_LEAK))

/* The first that fits is taken. A clue is a part of a type's or a method's name. */
static const struct {
    unsigned kinds;
    const char *clue, *advice;
} patterns[] = {
    {MANAGED, ".Finalize\n",
     "One thread runs every finalizer, so nothing that has one is freed. Do not wait in a "
     "finalizer; dispose the object instead."},
    {MANAGED, "Caching.Memory.",
     "An IMemoryCache has no limit unless it is given one. Set SizeLimit and a Size on each entry, "
     "or an expiry."},
    {MANAGED, "CancellationTokenSource",
     "A linked token source or a registration stays on its parent token until it is disposed. "
     "Dispose each, with 'using'."},
    {MANAGED, "TimerQueue",
     "A timer is kept, with all that its callback uses, until it is "
     "disposed. So is a Task.Delay or a CancelAfter until it is due."},
    {ANY_LEAK, "ServiceProviderEngineScope",
     "A scope keeps each disposable that is resolved from it, and the root scope never ends. "
     "Resolve from a scope of your own, and dispose that."},
    {MANAGED, "(handlers)",
     "An event keeps its subscribers alive. Remove each handler when its owner is done."},
    {MANAGED, "SemaphoreSlim",
     "Calls wait for a semaphore faster than it is released. Release it in a 'finally', on every "
     "path."},
    {MANAGED, "System.Threading.Channels.",
     "The channel is filled faster than it is read. Use Channel.CreateBounded, or more readers."},
    {ANY_LEAK, "System.Net.Http.",
     "Each HttpClient has its own connections. Share one, or use IHttpClientFactory, and dispose "
     "each response."},
    {ANY_LEAK, "MemoryMapped", "Dispose each view, and then its MemoryMappedFile."},
    {ANY_LEAK, "System.IO.Compression.",
     "A compression stream holds some hundred kB of native memory until it is disposed."},
    {ANY_LEAK, "FileSystemWatcher",
     "Each FileSystemWatcher, also that of a configuration with reloadOnChange, holds a descriptor "
     "until it is disposed."},
    {KIND_BIT(KIND_ASSEMBLY_LEAK), "XmlSerializer",
     "Only XmlSerializer(Type) and XmlSerializer(Type, string) reuse their assembly. Make any "
     "other "
     "once, and keep it."},
    {KIND_BIT(KIND_ASSEMBLY_LEAK), "AssemblyLoadContext",
     "Load each assembly once, or into a collectible AssemblyLoadContext that is unloaded and no "
     "longer referred to."},
    {BLOCKED, "Task.InternalWait",
     "These threads wait for a task with .Result or .Wait(), and that task needs a thread too. "
     "Await it instead, all the way up."},
    {BLOCKED, "Thread.Sleep", "These threads sleep. Await Task.Delay instead, or let them end."},
};

const char *advice_for(finding_kind kind, const culprit *found) {
    for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
        if ((patterns[i].kinds & KIND_BIT(kind)) &&
            strstr(buffer_text(&found->clues), patterns[i].clue))
            return patterns[i].advice;
    return NULL;
}
