using System;
using System.Diagnostics;

namespace Churn
{
    /// <summary>Collects on command and tells the runtime's own figures. One reply per command.</summary>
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
            int number = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0])
            {
                case "hold": Work.Hold(megabytes: number); break;
                case "litter": Work.Litter(megabytes: number); break;
                case "collect": Work.Collect(generation: number); break;
                case "background": Work.CollectInBackground(); break;
                case "storm": Work.StartStorm(); break;
                case "calm": Work.EndStorm(); break;
                case "throw": Work.Throw(count: number); break;
                case "contend": Work.Contend(); break;
                default: return Figures.Read(words[0], number)?.ToString() ?? "error: no such figure";
            }
            return "ok";
        }
    }
}
