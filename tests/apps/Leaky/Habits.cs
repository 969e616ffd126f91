using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Leaky
{
    /// <summary>About 1,000 bytes with its payload.</summary>
    sealed class Entry
    {
        public const int PerMegabyte = 1000;
        public readonly byte[] Payload = new byte[952];
    }

    /// <summary>The first number of each is a rate: MB, or things, per second.</summary>
    static class Habits
    {
        const int Megabyte = 1000 * 1000;
        const int Block = 10 * 1000;

        static readonly List<object> Kept = new();

        public static readonly Dictionary<string, Action<double[]>> ByName = new()
        {
            ["cache"] = n => Repeat(n[0] * Entry.PerMegabyte, () => Keep(new Entry())),
            ["large-cache"] = n => Repeat(n[0] * 2, () => Keep(Touched(new byte[Megabyte / 2]))),
            ["pinned-cache"] = n => Repeat(n[0] * Megabyte / Block, () => Keep(Touched(Pinned(Block)))),
            ["malloc"] = n => Repeat(n[0] * Megabyte / Block, () => Malloc(Block)),
            // RATE:THREADS. Each thread in turn frees a batch that is larger than its last.
            ["retain"] = n => Arenas.TakeTurns(n[0] * Megabyte, (int)n[1], step => Repeat(n[1], step)),
            // MB:THREADS. The same with batches of one size, which comes to an end.
            ["reuse"] = n => Arenas.TakeTurns(0, (int)n[1], step => Repeat(n[1], step), n[0] * Megabyte),
            // Plants memory of each owner, and prints what mallinfo2 says.
            ["plant-native"] = _ => Arenas.Plant(),
            ["assemblies"] = n => Repeat(n[0], LoadAssembly),
            ["threads"] = n => Repeat(n[0], StartSleeper),
            ["files"] = n => Repeat(n[0], () => Keep(File.OpenRead("/dev/null"))),
            ["reserve"] = n => Repeat(n[0], () => Reserve(Megabyte)),
            // RATE:MB. It stops growing at that size.
            ["fill"] = n => Repeat(n[0] * Entry.PerMegabyte, () => Keep(new Entry()), n[1] * Entry.PerMegabyte),
            // RATE:MB. Each new entry pushes the oldest out, once it has that size.
            ["churn"] = n => Churn(n[0], n[1]),
            // MB:AFTER_SECONDS:HOLD_SECONDS. Only spike-gc has what it drops collected.
            ["spike"] = Spike,
            ["spike-gc"] = n => { Spike(n); GC.Collect(); },
            ["native-spike"] = NativeSpike,
            ["fragment"] = n => Fragment(n[0]),
            // SECONDS between full collections, for a run that cannot wait for the GC's own.
            ["collect"] = n => Repeat(1 / n[0], GC.Collect),
            ["spin"] = _ => { while (true) Thread.SpinWait(1000); },
        };

        // By the clock, so that a busy machine does not change the rate.
        static void Repeat(double perSecond, Action step, double times = double.PositiveInfinity)
        {
            var clock = Stopwatch.StartNew();
            long startMs = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
            for (long done = 0; done < times; done++)
            {
                while (done >= clock.Elapsed.TotalSeconds * perSecond)
                    Thread.Sleep(20);
                try
                {
                    step();
                }
                catch (OutOfMemoryException)
                {
                    LastWords.Say(startMs + (long)(done / perSecond * 1000));
                    throw;
                }
            }
        }

        static void Keep(object thing)
        {
            lock (Kept)
                Kept.Add(thing);
        }

        static byte[] Touched(byte[] bytes)
        {
            Array.Fill(bytes, (byte)1);
            return bytes;
        }

        // By reflection, since the pinned object heap is newer than the runtime that this is built for.
        static readonly Lazy<Func<int, bool, byte[]>> AllocateArray = new(() =>
            (Func<int, bool, byte[]>)typeof(GC).GetMethod("AllocateArray").MakeGenericMethod(typeof(byte))
                .CreateDelegate(typeof(Func<int, bool, byte[]>)));

        static byte[] Pinned(int size) => AllocateArray.Value(size, true);

        public static IntPtr Malloc(int size)
        {
            IntPtr block = Marshal.AllocHGlobal(size);
            for (int at = 0; at < size; at += 1000)
                Marshal.WriteByte(block, at, 1);
            return block;
        }

        static void LoadAssembly()
        {
            using var image = new MemoryStream(File.ReadAllBytes(Assembly.GetExecutingAssembly().Location));
            new AssemblyLoadContext(null).LoadFromStream(image).GetTypes();
        }

        static void StartSleeper() =>
            new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();

        [DllImport("libc")]
        public static extern IntPtr mmap(IntPtr address, long size, int protection, int flags, int fd, long offset);

        static void Reserve(long size)
        {
            const int None = 0, PrivateAnonymous = 0x22;
            mmap(IntPtr.Zero, size, None, PrivateAnonymous, -1, 0);
        }

        static void Churn(double rate, double megabytes)
        {
            var recent = new Entry[(int)(megabytes * Entry.PerMegabyte) + 1];
            long next = 0;
            Repeat(rate * Entry.PerMegabyte, () => recent[next++ % recent.Length] = new Entry());
        }

        static void Spike(double[] n)
        {
            Thread.Sleep(TimeSpan.FromSeconds(n[1]));
            var held = new Entry[(int)n[0] * Entry.PerMegabyte];
            for (int i = 0; i < held.Length; i++)
                held[i] = new Entry();
            Thread.Sleep(TimeSpan.FromSeconds(n[2]));
            Array.Clear(held, 0, held.Length);
        }

        static void NativeSpike(double[] n)
        {
            Thread.Sleep(TimeSpan.FromSeconds(n[1]));
            IntPtr block = Malloc((int)n[0] * Megabyte);
            Thread.Sleep(TimeSpan.FromSeconds(n[2]));
            Marshal.FreeHGlobal(block);
        }

        // Each batch of arrays outgrows the holes of the last, which small pinned objects keep apart.
        static void Fragment(double rate)
        {
            int size = 20 * 1000;
            Repeat(1, () =>
            {
                var batch = new List<byte[]>();
                for (size += 2000; batch.Count * size < rate * Megabyte;)
                {
                    batch.Add(new byte[size]);
                    GCHandle.Alloc(new byte[1], GCHandleType.Pinned);
                }
                GC.Collect();
                GC.Collect();
                batch.Clear();
            });
        }
    }
}
