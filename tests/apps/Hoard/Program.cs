using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.Threading;

namespace Hoard
{
    /// <summary>Fills its heap as told, one command to a line, and answers each with one line.</summary>
    static class Program
    {
        static readonly Dictionary<string, Action<int>> Commands = new Dictionary<string, Action<int>>
        {
            ["plant"] = count => Planted.Plant(),
            ["cache"] = Leaks.FillCache,
            ["sessions"] = Leaks.OpenSessions,
            ["static-event"] = Leaks.SubscribeToStaticEvent,
            ["instance-event"] = Leaks.SubscribeToInstanceEvent,
            ["attach"] = Holds.Attach,
            ["stack"] = Holds.OnStack,
            ["handle"] = Holds.ByHandle,
            ["weak"] = Holds.Weakly,
            ["bulk"] = Masses.AddBulk,
            ["chain"] = Masses.ExtendChain,
            ["chains"] = Masses.AddChains,
            ["dictionary"] = Masses.FillDictionary,
            ["shuffled"] = Masses.FillShuffledDictionary,
            ["ring"] = Masses.ExtendRing,
            ["thread-static"] = Holds.InThreadStatic,
            ["finalizers"] = Holds.BlockFinalizer,
            ["linked"] = Holds.InLinkedList,
            ["collections"] = Shelved.Fill,
            ["watch-pauses"] = Pauses.Watch,
            ["threads"] = Pauses.AddIdleThreads,
            ["exit"] = code => (Environment.ExitCode, exiting) = (code, true),
        };

        static bool exiting;

        static void Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                Console.WriteLine(Answer(line.Split(' ')));
                if (exiting) return;
            }

            Thread.Sleep(Timeout.Infinite);
        }

        static string Answer(string[] words)
        {
            if (words[0] == "gen2") return GC.CollectionCount(2).ToString(CultureInfo.InvariantCulture);
            if (words[0] == "pause") return Pauses.TakeLongestMs().ToString(CultureInfo.InvariantCulture);

            int count = 0;
            if (!Commands.TryGetValue(words[0], out Action<int> command) ||
                (words.Length > 1 && !int.TryParse(words[1], out count)))
            {
                return $"error: the commands are gen2, pause, and with a number: {string.Join(", ", Commands.Keys)}";
            }

            // On a thread that ends, so that no stale stack slot holds what the command made.
            var worker = new Thread(() => command(count));
            worker.Start();
            worker.Join();
            return "ok";
        }
    }
}
