using System;
using System.Threading;

namespace Busy
{
    static class Workers
    {
        static long done;

        /// <summary>A pause after each round, which keeps a trace small.</summary>
        public static volatile int RestMilliseconds;

        /// <summary>Equal pieces of work so far: the measure of throughput.</summary>
        public static long Done => Interlocked.Read(ref done);

        public static void Count() => Interlocked.Increment(ref done);

        public static void Start(ThreadStart work) => new Thread(work) { IsBackground = true }.Start();

        public static void Repeat(Action round) => Start(() =>
        {
            while (true)
            {
                round();
                if (RestMilliseconds > 0)
                    Thread.Sleep(RestMilliseconds);
            }
        });
    }
}
