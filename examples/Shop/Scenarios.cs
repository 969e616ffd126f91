using System.Collections.Generic;
using System.Threading;

namespace Shop
{
    static class Scenarios
    {
        // Leaks stop here, so that a forgotten example does not take the machine down.
        const int LeakCapMegabytes = 1000;

        public static readonly Dictionary<string, ThreadStart> ByName = new()
        {
            ["healthy"] = Healthy,
            ["leak"] = Leak,
            ["native-leak"] = NativeLeak,
            ["spike"] = Spike,
        };

        // Allocates 20 MB/s, but keeps only the latest 5 MB.
        static void Healthy()
        {
            var recent = new Queue<Order>();
            while (true)
            {
                for (int i = 0; i < Order.PerMegabyte; i++)
                    recent.Enqueue(new Order());
                while (recent.Count > 5 * Order.PerMegabyte)
                    recent.Dequeue();
                Thread.Sleep(50);
            }
        }

        static void Leak()
        {
            for (int megabytes = 0; megabytes < LeakCapMegabytes; megabytes++)
            {
                OrderCache.Grow(megabytes: 1);
                Thread.Sleep(50);
            }
        }

        static void NativeLeak()
        {
            for (int megabytes = 0; megabytes < LeakCapMegabytes; megabytes++)
            {
                Thumbnails.Leak(megabytes: 1);
                Thread.Sleep(50);
            }
        }

        static void Spike()
        {
            while (true)
            {
                Thread.Sleep(5000);
                SalesReport.Build(megabytes: 200, holdMilliseconds: 2000);
            }
        }
    }
}
