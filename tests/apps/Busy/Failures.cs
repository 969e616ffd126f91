using System;
using System.Runtime.CompilerServices;

namespace Busy
{
    sealed class JamException : Exception
    {
        public JamException(string message) : base(message) { }
    }

    /// <summary>Four jams to one timeout. The timeout's message is awkward for every output format.</summary>
    static class Failures
    {
        public static void Round()
        {
            for (int i = 0; i < 4; i++)
            {
                try { Jam(); }
                catch (JamException) { }
            }
            try { Stall(); }
            catch (TimeoutException) { }
            Workers.Count();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Jam() => throw new JamException("the belt is stuck");

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Stall() => throw new TimeoutException("late; \"Größe\" <b>&\n\u001b[31m\tagain");
    }
}
