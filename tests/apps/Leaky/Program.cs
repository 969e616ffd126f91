using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Threading;

namespace Leaky
{
    /// <summary>Runs each argument, such as cache:10 or churn:20:100, on a thread of its own.</summary>
    static class Program
    {
        static int Main(string[] arguments)
        {
            string[][] wanted = arguments.Select(argument => argument.Split(':')).ToArray();
            if (!wanted.All(words => Habits.ByName.ContainsKey(words[0])))
            {
                Console.Error.WriteLine($"habits: {string.Join(" ", Habits.ByName.Keys)}");
                return 2;
            }

            LastWords.Prepare();
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            foreach (string[] words in wanted)
            {
                double[] numbers = words.Skip(1)
                    .Select(word => double.Parse(word, CultureInfo.InvariantCulture)).ToArray();
                new Thread(() => Habits.ByName[words[0]](numbers)) { IsBackground = true }.Start();
            }

            Thread.Sleep(Timeout.Infinite);
            return 0;
        }
    }
}
