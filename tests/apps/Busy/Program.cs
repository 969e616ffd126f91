using System;
using System.Diagnostics;
using System.Threading;

namespace Busy
{
    /// <summary>
    /// Work with a known profile. One reply per command. Each argument is a command too, run before
    /// the ready line.
    /// </summary>
    static class Program
    {
        static int Main(string[] arguments)
        {
            foreach (string command in arguments)
                Run(command.Split(' '));
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
            {
                string[] words = line.Split(' ');
                if (words[0] == "exit")
                {
                    Console.WriteLine("ok");
                    return int.Parse(words[1]);
                }
                Console.WriteLine(Run(words));
            }
            return 0;
        }

        static string Run(string[] words)
        {
            int number = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0])
            {
                case "wait": Waits.Start(); break;
                case "spin": Workers.Repeat(Hot.Round); break;
                case "allocate": Workers.Repeat(Allocations.Round); break;
                case "throw": Workers.Repeat(Failures.Round); break;
                case "wander": Maze.Start(threads: number); break;
                case "pace": Workers.RestMilliseconds = number; break;
                case "sleep": Thread.Sleep(number); break;
                case "done": return Workers.Done.ToString();
                case "collect":
                    for (int i = 0; i < number; i++)
                        GC.Collect();
                    break;
                case "write": Witness.Log.WriteEach(times: number); break;
                case "heard": return Witness.Log.IsEnabled() ? "1" : "0";
                case "number": return Witness.Log.Number ?? "0";
                default: return "error: unknown command";
            }
            return "ok";
        }
    }
}
