using System.Diagnostics;
using System.Threading;

namespace Hoard
{
    /// <summary>How long the process stands still, by its own clock.</summary>
    static class Pauses
    {
        static long longestTicks;

        public static void Watch(int unused) => new Thread(() =>
        {
            for (long last = Stopwatch.GetTimestamp(); ; Thread.Sleep(1))
            {
                long now = Stopwatch.GetTimestamp();
                if (now - last > Volatile.Read(ref longestTicks)) Volatile.Write(ref longestTicks, now - last);
                last = now;
            }
        }) { IsBackground = true }.Start();

        /// <summary>Since it was last asked.</summary>
        public static long TakeLongestMs() => Interlocked.Exchange(ref longestTicks, 0) * 1000 / Stopwatch.Frequency;

        public static void AddIdleThreads(int count)
        {
            for (int i = 0; i < count; i++) new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();
        }
    }
}
