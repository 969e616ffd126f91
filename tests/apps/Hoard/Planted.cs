using System;
using System.Collections.Generic;

namespace Hoard
{
    sealed class Order { public long Id, Total; }

    sealed class Pair<TFirst, TSecond> { }

    sealed class Outer
    {
        public sealed class Inner { }
    }

    sealed class Crate<T>
    {
        public sealed class Slot { }
    }

    sealed class Cell { }

    struct Point { public long X { get; set; } public long Y { get; set; } }

    struct Slab { public long Weight { get; set; } }

    sealed class Größe { }

    /// <summary>Types that nothing else makes, each in a number of its own.</summary>
    static class Planted
    {
        static readonly List<object> Kept = new List<object>();

        public static void Plant()
        {
            Keep(1234, () => new Order { Id = 1, Total = 2 });
            Keep(11, () => new List<Order>());
            Keep(12, () => new Dictionary<string, List<Order>>());
            Keep(13, () => new Pair<int, Order[]>());
            Keep(14, () => new Outer.Inner());
            Keep(15, () => new Crate<Order>.Slot());
            Keep(16, () => new Cell[5]);
            Keep(17, () => new Cell[2, 3]);
            Keep(18, () => new Cell[2, 3, 4]);
            Keep(19, () => new Cell[5][]);
            Keep(20, () => new Point[100]);
            Keep(21, () => new Größe());
            Keep(22, () => new Cell[2][,]);
            Keep(3, () => new Slab[125_000]);
        }

        static void Keep(int count, Func<object> make)
        {
            for (int i = 0; i < count; i++) Kept.Add(make());
        }
    }
}
