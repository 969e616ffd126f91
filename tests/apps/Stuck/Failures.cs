using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Stuck
{
    static class Failures
    {
        static readonly ManualResetEventSlim Finalizing = new ManualResetEventSlim();
        static Thread finalizerThread;

        public static void Start() => Threads.StartAndBlock("failing", Handle);

        public static void Crash() => Threads.Start("crashing", Load).Join();

        public static void Overflow() => Threads.Start("crashing", () => Descend()).Join();

        static int Descend() => Descend() + 1;

        static void Handle()
        {
            try { Load(); }
            catch (InvalidOperationException) { Waits.Sleep(); }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Load()
        {
            try { Read(); }
            catch (IOException cause) { throw new InvalidOperationException("the password is \u001bswordfish", cause); }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Read() => throw new IOException("no such disk");

        sealed class Connection
        {
            ~Connection()
            {
                finalizerThread = Thread.CurrentThread;
                Finalizing.Set();
                Waits.Sleep();
            }
        }

        /// <summary>Leaves the finalizer thread in one finalizer, with 1,000 objects in line.</summary>
        public static void BlockFinalizer()
        {
            Abandon(1);
            Finalizing.Wait();
            Threads.AwaitBlock(finalizerThread);
            Abandon(1000);
        }

        static void Abandon(int count)
        {
            Threads.Start("abandoning", () => { for (int i = 0; i < count; i++) new Connection(); }).Join();
            GC.Collect();
        }
    }
}
