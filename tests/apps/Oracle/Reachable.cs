using System;
using System.Collections.Generic;
using System.Linq;
using Microsoft.Diagnostics.Runtime;

namespace Oracle;

/// <summary>Prints a line for each type that the roots reach: its count, its bytes and its name.</summary>
public static class Reachable
{
    public static void Run(ClrRuntime runtime, string[] arguments)
    {
        ClrHeap heap = runtime.Heap;
        var types = new Dictionary<ClrType, (long Count, ulong Bytes)>();
        var seen = new HashSet<ulong>();
        var pending = new Stack<ClrObject>(heap.EnumerateRoots().Select(root => Containing(heap, root)).Concat(ThreadStatics(runtime)));
        while (pending.TryPop(out ClrObject item))
        {
            if (!item.IsValid || item.IsFree || !seen.Add(item.Address)) continue;
            (long count, ulong bytes) = types.GetValueOrDefault(item.Type);
            types[item.Type] = (count + 1, bytes + item.Size);
            foreach (ClrObject next in item.EnumerateReferences(carefully: false, considerDependantHandles: true))
                pending.Push(next);
        }

        foreach ((ClrType type, (long count, ulong bytes)) in types)
            Console.WriteLine($"{type.MethodTable:x} {count} {bytes} {type.Name}");
    }

    // From .NET 9 these are not among ClrMD's roots.
    static IEnumerable<ClrObject> ThreadStatics(ClrRuntime runtime) =>
        from module in runtime.EnumerateModules()
        from entry in module.EnumerateTypeDefToMethodTableMap()
        from field in runtime.GetTypeByMethodTable(entry.MethodTable)?.ThreadStaticFields ?? []
        where !field.IsPrimitive
        from thread in runtime.Threads
        let address = field.GetAddress(thread)
        where address != 0
        select runtime.Heap.GetObject(runtime.DataTarget.DataReader.ReadPointer(address));

    static ClrObject Containing(ClrHeap heap, ClrRoot root) =>
        root.IsInterior && !root.Object.IsValid && heap.GetSegmentByAddress(root.Object.Address) != null
            ? heap.FindPreviousObjectOnSegment(root.Object.Address + 1)
            : root.Object;
}
