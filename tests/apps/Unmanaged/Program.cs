using System;
using System.Diagnostics;
using System.Threading;

namespace Unmanaged
{
    /// <summary>Native leaks and native work, each on a new thread. One reply per command.</summary>
    static class Program
    {
        static void Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
                Console.WriteLine(Run(line.Split(' ')));
        }

        static string Run(string[] words)
        {
            switch (words[0])
            {
                case "leak": // KIND MEGABYTES
                    Start(() => Leaks.Run(words[1], int.Parse(words[2]))).Join();
                    return "ok";
                case "churn": // big, small or twin
                    Leaks.HasTwin = words[1] == "twin";
                    if (!Leaks.HasTwin)
                        Start(() => Leaks.Churn(words[1] == "big"));
                    return "ok";
                case "work":
                    Start(Work.Run);
                    return "ok";
                case "rounds":
                    return Work.Rounds.ToString();
                case "managed-us":
                    return (Work.ManagedNanoseconds / 1000).ToString();
                case "native-us":
                    return (Work.NativeNanoseconds / 1000).ToString();
                case "time-work": // ROUNDS: how many microseconds they take
                    return Work.Time(int.Parse(words[1])).ToString();
                case "time-mallocs": // COUNT BYTES: how many microseconds they take
                    return Leaks.TimeMallocs(int.Parse(words[1]), int.Parse(words[2])).ToString();
                default:
                    return "error: no such command";
            }
        }

        static Thread Start(ThreadStart work)
        {
            var thread = new Thread(work) { IsBackground = true };
            thread.Start();
            return thread;
        }
    }
}
