using System;
using System.Globalization;
using System.Linq;
using System.Threading;

namespace Gauges
{
    /// <summary>Meters and EventCounters with predictable values. One reply per command.</summary>
    static class Program
    {
        static int Main(string[] arguments)
        {
            if (arguments.Contains("german"))
                CultureInfo.DefaultThreadCurrentCulture = GermanNumbers();
            using var source = new ShopSource();
            using var awkward = new AwkwardSource();
            var meters = new Meters();
            Console.WriteLine($"ready pid={Environment.ProcessId} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
            {
                string[] words = line.Split(' ');
                int number = words.Length > 1 ? int.Parse(words[1]) : 0;
                string reply = "ok";
                switch (words[0])
                {
                    case "sell":
                        meters.Sell(number);
                        source.Sell(number);
                        break;
                    case "series": meters.AddSeries(number); break;
                    case "histograms": meters.AddHistograms(number); break;
                    case "late": meters.AddLateMeter(); break;
                    case "break": meters.AddBrokenGauge(); break;
                    case "clog": ClogThreadPool(number); break;
                    case "beats": reply = meters.Beats.ToString(); break;
                    case "exit":
                        Console.WriteLine(reply);
                        return number;
                    default: reply = "error: unknown command"; break;
                }
                Console.WriteLine(reply);
            }
            return 0;
        }

        // The pool may not grow, and no item ends, so nearly all of them stay queued.
        static void ClogThreadPool(int items)
        {
            ThreadPool.SetMaxThreads(Environment.ProcessorCount, Environment.ProcessorCount);
            for (int i = 0; i < items; i++)
                ThreadPool.QueueUserWorkItem(_ => Thread.Sleep(Timeout.Infinite));
        }

        // Reads and writes numbers as de-DE does, on machines that have no ICU too.
        static CultureInfo GermanNumbers()
        {
            var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
            culture.NumberFormat.NumberDecimalSeparator = ",";
            culture.NumberFormat.NumberGroupSeparator = ".";
            return culture;
        }
    }
}
