using System;
using System.Runtime;
using System.Threading;

namespace Churn
{
    /// <summary>What is newer than .NET Core 3.1 is reached by reflection, and null without it.</summary>
    static class Figures
    {
        const int BackgroundKind = 3;

        public static long? Read(string name, int generation) => name switch
        {
            "heap" => GC.GetTotalMemory(forceFullCollection: false),
            "before" => Work.HeapBeforeCollection,
            "after" => GC.GetGCMemoryInfo().HeapSizeBytes,
            "promoted" => Property(GC.GetGCMemoryInfo(), "PromotedBytes"),
            "committed" => Property(GC.GetGCMemoryInfo(), "TotalCommittedBytes"),
            "backgrounds" => Property(LastOfKind(BackgroundKind), "Index"),
            "allocated" => GC.GetTotalAllocatedBytes(precise: true),
            "count" => GC.CollectionCount(generation),
            "contentions" => Monitor.LockContentionCount,
            "thrown" => Work.Thrown,
            "assemblies" => AppDomain.CurrentDomain.GetAssemblies().Length,
            "paused-us" => TimePaused().Ticks / 10,
            "server" => GCSettings.IsServerGC ? 1 : 0,
            _ => null,
        };

        static long? Property(object info, string name) =>
            (long?)info?.GetType().GetProperty(name)?.GetValue(info);

        static object LastOfKind(int number)
        {
            Type kind = typeof(GC).Assembly.GetType("System.GCKind");
            if (kind == null)
                return null;
            return typeof(GC).GetMethod("GetGCMemoryInfo", new[] { kind })
                .Invoke(null, new[] { Enum.ToObject(kind, number) });
        }

        static TimeSpan TimePaused() =>
            (TimeSpan?)typeof(GC).GetMethod("GetTotalPauseDuration")?.Invoke(null, null)
            ?? Work.TimeCollecting.Elapsed;
    }
}
