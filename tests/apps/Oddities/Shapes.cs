using System;
using System.Collections.Generic;
using System.Linq;

namespace Oddities
{
    class InStructArray { }
    class InGrid { }
    class InWideArray { }
    class Garbage { }

    class Outer<TKey>
    {
        public class Inner<TValue> { }
    }

    /// <summary>Objects whose names, sizes or references are easy to get wrong.</summary>
    static class Shapes
    {
        struct Mixed
        {
            public long Before;
            public object First;
            public decimal Between;
            public object Second;
        }

        static readonly List<object> Kept = new List<object>();

        public static unsafe void Plant()
        {
            Kept.Add(Enumerable.Range(0, 50)
                .Select(i => new Mixed { Before = i, First = new InStructArray(), Between = i, Second = new InStructArray() })
                .ToArray());
            var grid = new object[10, 10];
            for (int i = 0; i < 100; i++) grid[i / 10, i % 10] = new InGrid();
            Kept.Add(grid);
            // More than a reader's stack of objects to visit may hold.
            Kept.Add(Enumerable.Range(0, Environment.GetEnvironmentVariable("ODDITIES_WIDE") == null ? 100 : 1_500_000)
                .Select(_ => new object[] { new InWideArray() }).ToArray());
            Kept.Add(new Outer<int>.Inner<List<string>>());
            Kept.Add(new int*[3]);
            Kept.Add(new int[2][,]);
            Kept.Add(new (int, string)?[1]);
            Kept.Add(Array.CreateInstance(typeof(Guid), new[] { 4 }, new[] { 1 }));
            Kept.Add(DayOfWeek.Monday);
            // Its pages are never touched.
            Kept.Add(new long[2_000_000]);
        }

        public static void MakeGarbage()
        {
            Roots.PlantWeakly();
            for (int i = 0; i < 100; i++) GC.KeepAlive(Activator.CreateInstance(typeof(Garbage)));
        }
    }
}
