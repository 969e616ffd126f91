using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Busy
{
    /// <summary>
    /// Heavy has three quarters of the time and Light the rest. The clock says whose turn it is, so
    /// a thread that loses its core for a while does not shift the shares.
    /// </summary>
    static class Hot
    {
        const int StepsPerPiece = 250_000;
        static readonly long QuarterTicks = Stopwatch.Frequency * 7 / 1000;
        static ulong state = 1;

        public static void Round()
        {
            if (Stopwatch.GetTimestamp() / QuarterTicks % 4 == 0)
                Light();
            else
                Heavy();
            Workers.Count();
        }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
        static void Heavy()
        {
            ulong value = state;
            for (int i = 0; i < StepsPerPiece; i++)
                value = (value ^ (value >> 29)) * 0x9E3779B97F4A7C15;
            state = value;
        }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
        static void Light()
        {
            ulong value = state;
            for (int i = 0; i < StepsPerPiece; i++)
                value = (value ^ (value >> 31)) * 0x9E3779B97F4A7C15;
            state = value;
        }
    }
}
