using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;

namespace Dawn
{
    /// <summary>Its counter is 1 if someone was listening when Main began, and 0 if not.</summary>
    static class Program
    {
        static int Main()
        {
            using var source = new EventSource("Test-Dawn");
            double heard = source.IsEnabled() ? 1 : 0;
            using var counter = new PollingCounter("heard", source, () => heard) { DisplayName = "Heard" };
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");

            // The only command is `exit CODE`.
            string command = Console.ReadLine() ?? "exit 0";
            Console.WriteLine("ok");
            return int.Parse(command.Split(' ')[1]);
        }
    }
}
