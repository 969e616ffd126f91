using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Linq;
using Tag = System.Collections.Generic.KeyValuePair<string, object>;

namespace Gauges
{
    /// <summary>Every kind of instrument that the running version has.</summary>
    sealed class Meters
    {
        readonly Meter shop = new("Test.Shop");
        readonly Meter bulk = new("Test.Bulk");
        readonly Counter<long> orders;
        readonly Histogram<double> latency;
        readonly List<Action<int>> newerKinds = new();
        long beats, steps, bulkBeats;

        public Meters()
        {
            orders = shop.CreateCounter<long>("orders", "{order}");
            latency = shop.CreateHistogram<double>("latency", "ms");
            shop.CreateObservableGauge("temperature", () => 21.5, "Cel");
            shop.CreateObservableGauge("beat", () => ++beats);
            shop.CreateObservableCounter("steps", () => steps += 10);
            if (Environment.Version.Major >= 8)
                AddKindsOfDotnet8();
            if (Environment.Version.Major >= 9)
            {
                dynamic gauge = Create(shop, "CreateGauge", "pressure", "Pa", null, null);
                newerKinds.Add(_ => gauge.Record(99L));
            }
            AddAwkward(new Meter("Test-Awkward"));
        }

        public long Beats => beats;

        public void Sell(int count)
        {
            orders.Add(count, new Tag("colour", "red"), new Tag("size", 9));
            latency.Record(8, new Tag("route", "/pay"));
            newerKinds.ForEach(record => record(count));
        }

        // All take the number of the tick, so that a lost sample shows.
        public void AddSeries(int count) => bulk.CreateObservableGauge("cell", () =>
        {
            long beat = ++bulkBeats;
            return Enumerable.Range(0, count).Select(i => new Measurement<long>(beat, new Tag("n", i)));
        });

        public void AddHistograms(int count)
        {
            for (int i = 0; i < count; i++)
                bulk.CreateHistogram<double>($"histogram-{i}").Record(8);
        }

        public void AddLateMeter() => new Meter("Test.Late").CreateObservableGauge("arrived", () => 1);

        public void AddBrokenGauge() =>
            shop.CreateObservableGauge("broken", new Func<int>(() => throw new InvalidOperationException("no sensor")));

        void AddKindsOfDotnet8()
        {
            dynamic queue = Create(shop, "CreateUpDownCounter", "queue", "{job}", null);
            newerKinds.Add(count => queue.Add(-(long)count));
            Create(shop, "CreateObservableUpDownCounter", "stock", new Func<long>(() => 77), null, null);

            var tagged = (Meter)Activator.CreateInstance(
                typeof(Meter), "Test.Tagged", "1.0", new[] { new Tag("region", "eu") }, null);
            var read = new Func<Measurement<long>>(() => new(3, new Tag("floor", 1)));
            Create(tagged, "CreateObservableGauge", "lifts", read, null, null, new[] { new Tag("wing", "west") });
        }

        static void AddAwkward(Meter meter)
        {
            meter.CreateObservableGauge("tagged", () => new Measurement<int>(1, new Tag("k", "a,b=\"c\"")));
            meter.CreateObservableGauge("=1+1", () => 2);
            meter.CreateObservableGauge("red\u001b[31m", () => 3);
            meter.CreateObservableGauge("nan", () => double.NaN);
            meter.CreateObservableGauge("infinite", () => double.PositiveInfinity);
        }

        // Calls the overload of Meter.NAME<long> that takes these arguments.
        static object Create(Meter meter, string name, params object[] arguments) =>
            typeof(Meter).GetMethods()
                .Where(method => method.Name == name && method.GetParameters().Length == arguments.Length)
                .Select(method => method.MakeGenericMethod(typeof(long)))
                .First(method => method.GetParameters().Zip(arguments)
                    .All(pair => pair.Second == null || pair.First.ParameterType.IsInstanceOfType(pair.Second)))
                .Invoke(meter, arguments);
    }
}
