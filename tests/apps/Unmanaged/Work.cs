using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Unmanaged
{
    /// <summary>Managed and native work in turns, and the CPU time that each has had.</summary>
    static class Work
    {
        const int ThreadCpuClock = 3;

        static readonly byte[] data = new byte[1 << 20];
        static volatile uint sink;

        public static long Rounds, ManagedNanoseconds, NativeNanoseconds;

        [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);
        [DllImport("libz.so.1")] static extern uint adler32(uint start, byte[] bytes, int count);

        public static void Run()
        {
            var time = new long[2];
            long Now() => clock_gettime(ThreadCpuClock, time) + time[0] * 1_000_000_000 + time[1];
            for (var random = new Random(1); ; Rounds++)
            {
                long start = Now();
                InManagedCode(random.Next(2_000_000));
                long middle = Now();
                InZlib();
                ManagedNanoseconds += middle - start;
                NativeNanoseconds += Now() - middle;
            }
        }

        public static long Time(int rounds)
        {
            var watch = Stopwatch.StartNew();
            for (int i = 0; i < rounds; i++)
            {
                InManagedCode(1_000_000);
                InZlib();
            }
            return (long)(watch.Elapsed.TotalMilliseconds * 1000);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void InManagedCode(int steps)
        {
            uint state = sink;
            for (int i = 0; i < steps; i++)
                state = state * 1664525 + 1013904223;
            sink = state;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void InZlib()
        {
            for (int i = 0; i < 5; i++)
                sink = adler32(sink, data, data.Length);
        }
    }
}
