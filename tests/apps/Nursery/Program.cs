using System;
using System.Diagnostics;
using System.Linq;

namespace Nursery
{
    /// <summary>Runs its arguments as a child at once, and again for every line of input.</summary>
    static class Program
    {
        static void Main(string[] command)
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            do
            {
                Console.WriteLine($"child exited with {Run(command)}");
            } while (Console.ReadLine() != null);
        }

        static int Run(string[] command)
        {
            var start = new ProcessStartInfo(command[0]) { RedirectStandardInput = true };
            foreach (string argument in command.Skip(1))
                start.ArgumentList.Add(argument);
            using Process child = Process.Start(start);
            child.StandardInput.WriteLine("exit 5");
            child.WaitForExit();
            return child.ExitCode;
        }
    }
}
