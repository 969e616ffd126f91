using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Threading;

namespace Beacon
{
    /// <summary>One EventCounter of each kind, with values that a test can predict.</summary>
    [EventSource(Name = "Test-Beacon")]
    sealed class BeaconSource : EventSource
    {
        // Counters are held weakly by their source.
        readonly List<DiagnosticCounter> counters = new();
        readonly IncrementingEventCounter parcels;
        long beats;

        public BeaconSource()
        {
            parcels = new IncrementingEventCounter("parcels", this) { DisplayName = "Parcels" };
            counters.Add(new PollingCounter("depth", this, () => 1234.5)
            {
                DisplayName = "Depth",
                DisplayUnits = "m",
            });
            counters.Add(new PollingCounter("awkward", this, () => 7)
            {
                DisplayName = "Größe, \"quoted\"",
            });
            counters.Add(new PollingCounter("beat", this, () => Interlocked.Increment(ref beats))
            {
                DisplayName = "Beat",
            });
        }

        public long Beats => Interlocked.Read(ref beats);

        public void Ship(int count) => parcels.Increment(count);

        public void AddGauges(int count)
        {
            for (int i = 0; i < count; i++)
            {
                int value = i;
                counters.Add(new PollingCounter($"gauge-{i:D4}", this, () => value)
                {
                    DisplayName = $"Gauge {i:D4}",
                });
            }
        }
    }

    /// <summary>Speaks like the Shop example: a ready line, then one reply per command.</summary>
    static class Program
    {
        static int Main()
        {
            using var source = new BeaconSource();
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
            {
                string[] words = line.Split(' ');
                string reply = "ok";
                switch (words[0])
                {
                    case "ship":
                        source.Ship(int.Parse(words[1]));
                        break;
                    case "gauges":
                        source.AddGauges(int.Parse(words[1]));
                        break;
                    case "beats":
                        reply = source.Beats.ToString();
                        break;
                    case "exit":
                        Console.WriteLine(reply);
                        return int.Parse(words[1]);
                    default:
                        reply = "error: unknown command";
                        break;
                }
                Console.WriteLine(reply);
            }
            return 0;
        }
    }
}
