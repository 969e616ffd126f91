using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Stuck
{
    /// <summary>One thread in each of the usual ways to wait.</summary>
    static class Waits
    {
        static readonly object Signal = new object();

        public static void Start()
        {
            Thread sleeper = Threads.StartAndBlock("sleeper", Sleep);
            Threads.StartAndBlock("joiner", () => Join(sleeper));
            Threads.StartAndBlock("event", OnEvent);
            Threads.StartAndBlock("pulse", OnPulse);
            Threads.StartAndBlock("task", OnTask);
            Threads.StartAndBlock("semaphore", OnSemaphore);
            using var entered = new ManualResetEventSlim();
            Threads.Start("native", () => InNativeCode(entered));
            entered.Wait();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Sleep() => Thread.Sleep(Timeout.Infinite);

        static void Join(Thread other) => other.Join();

        static void OnEvent() => new ManualResetEvent(false).WaitOne();

        static void OnPulse()
        {
            lock (Signal) Monitor.Wait(Signal);
        }

        static void OnTask() => new TaskCompletionSource<int>().Task.Wait();

        static void OnSemaphore() => new SemaphoreSlim(0).Wait();

        static void InNativeCode(ManualResetEventSlim entered)
        {
            Marshal.Prelink(typeof(Waits).GetMethod(nameof(pause)));
            entered.Set();
            for (;;) pause();
        }

        [DllImport("libc")]
        public static extern int pause();
    }
}
