using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;

namespace Shop
{
    static class Program
    {
        static int Main(string[] scenarios)
        {
            if (!scenarios.All(Scenarios.ByName.ContainsKey))
            {
                string names = string.Join("|", Scenarios.ByName.Keys);
                Console.Error.WriteLine($"usage: dotnet Shop.dll [{names} ...]");
                return 2;
            }

            int pid = Process.GetCurrentProcess().Id;
            Console.WriteLine($"ready pid={pid} runtime={Environment.Version}");
            foreach (string name in scenarios)
                new Thread(Scenarios.ByName[name]) { Name = name, IsBackground = true }.Start();

            while (StandardInput.ReadLine() is string line)
            {
                Console.WriteLine(Commands.Run(line));
                if (Commands.ExitCode is int code)
                    return code;
            }

            // Like any service, the shop stays open when its input ends.
            Thread.Sleep(Timeout.Infinite);
            return 0;
        }
    }
}
