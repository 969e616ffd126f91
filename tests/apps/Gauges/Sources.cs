using System.Collections.Generic;
using System.Diagnostics.Tracing;

namespace Gauges
{
    /// <summary>One EventCounter of each kind, some with metadata.</summary>
    [EventSource(Name = "Test-Shop")]
    sealed class ShopSource : EventSource
    {
        // Counters are held weakly by their source.
        readonly List<DiagnosticCounter> counters = new();
        readonly IncrementingEventCounter sales;
        readonly EventCounter price;
        long beats, steps;

        public ShopSource()
        {
            sales = new("sales", this) { DisplayName = "Sales" };
            sales.AddMetadata("till", "3");
            price = new("price", this) { DisplayName = "Price", DisplayUnits = "EUR" };
            var depth = new PollingCounter("depth", this, () => 1234.5) { DisplayName = "Depth", DisplayUnits = "m" };
            depth.AddMetadata("site", "north");
            depth.AddMetadata("shaft", "2");
            counters.Add(depth);
            counters.Add(new PollingCounter("unnamed", this, () => 5));
            counters.Add(new PollingCounter("beat", this, () => ++beats) { DisplayName = "Beat" });
            counters.Add(new IncrementingPollingCounter("steps", this, () => steps += 10)
            {
                DisplayName = "Steps",
                DisplayUnits = "ft",
            });
        }

        [NonEvent]
        public void Sell(int count)
        {
            sales.Increment(count);
            price.WriteMetric(2.5);
        }
    }

    /// <summary>Names and values that have broken other tools. A Meter has the same name.</summary>
    [EventSource(Name = "Test-Awkward")]
    sealed class AwkwardSource : EventSource
    {
        readonly List<DiagnosticCounter> counters = new();

        public AwkwardSource()
        {
            counters.Add(new PollingCounter("=1+1", this, () => 11));
            counters.Add(new PollingCounter("red\u001b[31m", this, () => 12));
            counters.Add(new PollingCounter("nan", this, () => double.NaN));
            counters.Add(new PollingCounter("gc-heap-size", this, () => -13));
        }
    }
}
