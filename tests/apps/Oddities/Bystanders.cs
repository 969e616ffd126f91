using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Threading;

namespace Oddities
{
    class Poller { }
    class Registered { }
    class Crumb { }
    class Left { }

    class Service
    {
        public readonly CancellationTokenSource Stopping = new CancellationTokenSource();
        public readonly ConcurrentBag<Crumb> Bag = new ConcurrentBag<Crumb>();
        public readonly Dictionary<int, (long Count, Left Value)> Pairs = new Dictionary<int, (long, Left)>();
    }

    /// <summary>Leaks to which something innocent has a shorter path than their owner.</summary>
    static class Bystanders
    {
        static object[][][] Host;
        public static Timer OneTimer;
        public static CancellationTokenRegistration OneRegistration;

        public static void Plant()
        {
            var service = new Service();
            Host = new[] { new[] { new object[] { service } } };
            for (int i = 0; i < 200; i++)
            {
                var timer = new Timer(_ => { }, new Poller(), TimeSpan.FromHours(1), TimeSpan.FromHours(1));
                CancellationTokenRegistration registration = service.Stopping.Token.Register(_ => { }, new Registered());
                if (i == 100) (OneTimer, OneRegistration) = (timer, registration);
                service.Bag.Add(new Crumb());
                service.Pairs.Add(i, (i, new Left()));
            }
        }
    }
}
