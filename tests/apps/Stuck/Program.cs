using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;

namespace Stuck
{
    /// <summary>Gets threads stuck as told, one command to a line, and answers once they are.</summary>
    static class Program
    {
        static readonly Dictionary<string, Action> Commands = new Dictionary<string, Action>
        {
            ["waits"] = Waits.Start,
            ["shapes"] = Shapes.Start,
            ["spin"] = Shapes.StartSpinning,
            ["crowd"] = Locks.Crowd,
            ["hold"] = Locks.HoldAlone,
            ["deadlock"] = Locks.Deadlock,
            ["new-deadlock"] = Locks.DeadlockOfLockObjects,
            ["writer"] = Locks.HoldForWriting,
            ["throw"] = Failures.Start,
            ["finalizer"] = Failures.BlockFinalizer,
            ["async"] = Requests.Start,
            ["crash"] = Failures.Crash,
            ["overflow"] = Failures.Overflow,
        };

        static void Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                if (line == "exit") break;
                bool isKnown = Commands.TryGetValue(line, out Action command);
                command?.Invoke();
                Console.WriteLine(isKnown ? "ok" : $"error: the commands are {string.Join(", ", Commands.Keys)}");
            }

            Console.WriteLine("ok");
        }
    }

    static class Threads
    {
        public static Thread Start(string name, ThreadStart work)
        {
            var thread = new Thread(work) { Name = name, IsBackground = true };
            thread.Start();
            return thread;
        }

        /// <summary>Returns once the thread has been seen to wait several times in a row.</summary>
        public static Thread StartAndBlock(string name, ThreadStart work) => AwaitBlock(Start(name, work));

        public static Thread AwaitBlock(Thread thread)
        {
            for (int seen = 0; seen < 5; Thread.Sleep(2))
                seen = thread.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin) ? seen + 1 : 0;
            return thread;
        }
    }
}
