using System;
using System.Collections.Generic;

namespace Shop
{
    /// <summary>With its invoice, an order takes 1,000 bytes of a 64-bit heap.</summary>
    sealed class Order
    {
        public const int PerMegabyte = 1000;

        public DateTime PlacedAt { get; } = DateTime.UtcNow;
        public byte[] Invoice { get; } = new byte[944];
    }

    /// <summary>The managed leak: a static cache that never evicts.</summary>
    static class OrderCache
    {
        static readonly List<Order> Orders = new();

        public static void Grow(int megabytes)
        {
            lock (Orders)
            {
                for (long i = 0; i < (long)megabytes * Order.PerMegabyte; i++)
                    Orders.Add(new Order());
            }
        }

        public static void Clear()
        {
            lock (Orders)
            {
                Orders.Clear();
                Orders.TrimExcess();
            }
        }
    }
}
