using System;
using System.IO.Pipes;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Busy
{
    /// <summary>Threads that use no CPU, each in its own way. None may be inlined or tail-call.</summary>
    static class Waits
    {
        const MethodImplOptions Visible = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

        public static void Start()
        {
            Workers.Start(InSleep);
            Workers.Start(InMonitor);
            Workers.Start(OnEvent);
            Workers.Start(OnSlimEvent);
            Workers.Start(InJoin);
            Workers.Start(InRead);
            var held = new object();
            Monitor.Enter(held);
            Workers.Start(() => ForLock(held));
            // Leaves the thread pool with an idle worker.
            Task.Run(() => { }).Wait();
        }

        [MethodImpl(Visible)]
        static void InSleep() => Thread.Sleep(Timeout.Infinite);

        [MethodImpl(Visible)]
        static void InMonitor()
        {
            var gate = new object();
            lock (gate)
                Monitor.Wait(gate);
        }

        [MethodImpl(Visible)]
        static void ForLock(object held) => Monitor.Enter(held);

        [MethodImpl(Visible)]
        static void OnEvent() => new ManualResetEvent(false).WaitOne();

        [MethodImpl(Visible)]
        static void OnSlimEvent() => new ManualResetEventSlim().Wait();

        [MethodImpl(Visible)]
        static void InJoin()
        {
            var sleeper = new Thread(InSleep) { IsBackground = true };
            sleeper.Start();
            sleeper.Join();
        }

        [MethodImpl(Visible)]
        static void InRead()
        {
            using var pipe = new AnonymousPipeServerStream(PipeDirection.In);
            pipe.ReadByte();
        }
    }
}
