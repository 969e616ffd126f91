using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;

namespace Oddities
{
    /// <summary>A heap of awkward things. `churn` then keeps the GC busy for good.</summary>
    static class Program
    {
        static void Main()
        {
            // On threads that end, so that no stale stack slot holds what they made.
            OnThread(Roots.Plant);
            OnThread(Shapes.Plant);
            OnThread(Plugins.Plant);
            OnThread(Roots.FillFinalizerQueue);
            OnThread(Shapes.MakeGarbage);
            Roots.PlantOnThreads();
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                if (line == "churn") new Thread(Churn) { IsBackground = true }.Start();
                if (line == "bystanders") Bystanders.Plant();
                if (line == "mappings") Mappings.Plant();
                if (line == "crash") throw new InvalidOperationException("as told");
                Console.WriteLine("ok");
            }

            Thread.Sleep(Timeout.Infinite);
        }

        static void OnThread(ThreadStart work)
        {
            var thread = new Thread(work);
            thread.Start();
            thread.Join();
        }

        static void Churn()
        {
            var kept = new List<object>(new object[500_000]);
            for (int round = 0; ; round++)
            {
                for (int i = round % 7; i < kept.Count; i += 7) kept[i] = new int[i % 5];
                GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
            }
        }
    }
}
