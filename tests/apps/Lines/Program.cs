using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Lines
{
    /// <summary>Waits, allocates and computes on lines whose numbers are fixed by #line.</summary>
    static class Program
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;

        static volatile int steps;
        static volatile object garbage;

        static void Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null && line != "exit";)
            {
                if (line == "wait")
                {
                    Thread thread = Start("waiter", Outer);
                    while (steps >= 0 || (thread.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
                        Thread.Yield();
                }
                if (line == "work") Start("worker", Work);
                Console.WriteLine(line == "wait" || line == "work" ? "ok" : "error: the commands are wait and work");
            }

            Console.WriteLine("ok");
        }

        static Thread Start(string name, ThreadStart work)
        {
            var thread = new Thread(work) { Name = name, IsBackground = true };
            thread.Start();
            return thread;
        }

        [MethodImpl(Kept)]
        static void Step() => steps++;

        [MethodImpl(Kept)]
        static void Outer()
        {
            Step();
#line 1000
            Loop(3);
            Step();
        }

        // Before it is optimized, a method with a loop has more in front of its map.
        [MethodImpl(Kept)]
        static void Loop(int count)
        {
            for (int i = 0; i < count; i++)
            {
                Step();
                if (i == count - 1)
#line 70000 "Other.cs"
                    Hidden();
#line 20 "Program.cs"
                Step();
            }
        }

        [MethodImpl(Kept)]
        static void Hidden()
        {
            Step();
#line hidden
            Catch<string>();
#line 30
            Step();
        }

        [MethodImpl(Kept)]
        static void Catch<T>()
        {
            try
            {
                Step();
#line 2000
                Throw();
                Step();
            }
            catch (InvalidOperationException)
            {
                steps = -1;
#line 3000
                Thread.Sleep(Timeout.Infinite);
                Step();
            }
        }

        [MethodImpl(Kept)]
        static void Throw()
        {
            Step();
#line 4000
            if (steps > 0) throw new InvalidOperationException();
            Step();
        }

        static void Work()
        {
            for (;;)
            {
                Allocate(1_000);
#line 5000
                Allocate(50_000);
                Step();
            }
        }

        // From .NET 10 the optimizer leaves an allocation out of its map.
        [MethodImpl(Kept | MethodImplOptions.NoOptimization)]
        static void Allocate(int size)
        {
            Step();
#line 6000
            garbage = new byte[size];
            Step();
        }
    }
}
