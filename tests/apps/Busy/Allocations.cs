using System.Runtime.CompilerServices;

namespace Busy
{
    sealed class Crate
    {
        public long A = 1, B = 2, C = 3, D = 4, E = 5, F = 6;
    }

    sealed class Envelope
    {
        public long A = 1, B = 2, C = 3, D = 4, E = 5, F = 6;
    }

    /// <summary>Four bytes of Crate to one of Envelope, in runs longer than the runtime's 100 KB tick.</summary>
    static class Allocations
    {
        const int Run = 3_571;
        static volatile object latest;

        public static void Round()
        {
            MakeCrates();
            MakeEnvelopes();
            Workers.Count();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakeCrates()
        {
            for (int i = 0; i < 4 * Run; i++)
                latest = new Crate();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakeEnvelopes()
        {
            for (int i = 0; i < Run; i++)
                latest = new Envelope();
        }
    }
}
