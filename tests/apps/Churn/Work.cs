using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Churn
{
    static class Work
    {
        static readonly List<byte[]> held = new();
        static volatile byte[] litter;
        static Thread storm;
        static volatile bool storming;

        public static long HeapBeforeCollection { get; private set; }
        public static long Thrown { get; private set; }
        public static Stopwatch TimeCollecting { get; } = new();

        // Small objects, so that marking them makes for a pause worth measuring.
        public static void Hold(int megabytes)
        {
            for (int i = 0; i < megabytes * 10_000; i++)
                held.Add(new byte[72]);
        }

        // Leaves a large dead object. The GC here keeps the allocation from causing one later.
        public static void Litter(int megabytes)
        {
            Allocate(megabytes);
            Collect(2);
            litter = null;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Allocate(int megabytes) => litter = new byte[megabytes * 1_000_000];

        public static void Collect(int generation)
        {
            HeapBeforeCollection = GC.GetTotalMemory(forceFullCollection: false);
            TimeCollecting.Start();
            GC.Collect(generation, GCCollectionMode.Forced, blocking: true);
            TimeCollecting.Stop();
        }

        public static void CollectInBackground()
        {
            HeapBeforeCollection = GC.GetTotalMemory(forceFullCollection: false);
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        }

        public static void StartStorm()
        {
            storming = true;
            storm = new Thread(() =>
            {
                // Other threads hardly run during a burst, the counters' timer included.
                while (storming)
                {
                    for (int i = 0; i < 3000 && storming; i++)
                        GC.Collect(0);
                    Thread.Sleep(10);
                }
            }) { IsBackground = true };
            storm.Start();
        }

        public static void EndStorm()
        {
            storming = false;
            storm.Join();
        }

        public static void Throw(int count)
        {
            for (int i = 0; i < count; i++)
            {
                try { throw new InvalidOperationException(); }
                catch (InvalidOperationException) { Thrown++; }
            }
        }

        public static void Contend()
        {
            var gate = new object();
            var rival = new Thread(() => { lock (gate) { } });
            lock (gate)
            {
                rival.Start();
                while ((rival.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
            }
            rival.Join();
        }
    }
}
