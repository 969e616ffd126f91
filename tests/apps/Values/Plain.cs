using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

namespace Values
{
    enum Colour : short { Red = -1, Green = 1, Blue = 2 }

    [Flags]
    enum Rights : ulong { None, Read = 1, Write = 2, Own = 1UL << 63 }

    struct Point
    {
        public int X, Y;
    }

    struct Pair<TKey, TValue>
    {
        public TKey Key;
        public TValue Value;
    }

    class Entity
    {
        public static int Made;
        protected long Id = ++Made;
    }

    interface IShips
    {
        void Ship();
    }

    class Order : Entity, IShips
    {
        public string Customer { get; set; }
        public Order Next;
        public Pair<string, Point> Place;

        public void Ship() { }

        public class Line
        {
            public static string Unit;
        }
    }

    class RushOrder : Order { }

    class Holder<T>
    {
        public Pair<T, Colour> Held;
    }

    static class Cache<T>
    {
        public static T Last;
        public static int Hits;
    }

    static class NeverUsed
    {
        public static string Text = "never".ToUpperInvariant();
    }

    static class Plain
    {
        public const int Limit = 77;
        public const string Motto = "const";
        public static bool Yes;
        public static char Letter;
        public static sbyte Tiny;
        public static int Negative;
        public static ulong Huge;
        public static float Single;
        public static double Double, NotANumber;
        public static IntPtr Pointer;
        public static string Text, Empty, Hostile, Long, Nothing;
        public static Colour Colour, OddColour;
        public static Rights Rights;
        public static DayOfWeek Day;
        public static Point Point;
        public static int? Some, None;
        public static DateTime Utc, Unspecified;
        public static DateTimeOffset Offset;
        public static TimeSpan Span;
        public static Guid Guid;
        public static decimal Price, Least;
        public static object Boxed, BoxedColour, Date;
        public static Type Type;
        public static Action Method, Several;
        public static Func<string, int> Static;
        public static Holder<Order> Holder;
        public static Order First { get; private set; }

        static int Measure(string text) => text.Length;

        public static void Plant()
        {
            (Yes, Letter, Tiny, Negative, Huge) = (true, 'ß', -128, -123456, ulong.MaxValue);
            (Single, Double, NotANumber, Pointer) = (0.1f, -1.5e300, double.NaN, (IntPtr)0xbeef);
            (Text, Empty, Hostile, Long, Nothing) = ("Größe 😀", "", "a\u001b[2J\0b\n", new string('x', 5000), null);
            (Colour, OddColour, Rights, Day) = (Colour.Red, (Colour)3, Rights.Read | Rights.Own, DayOfWeek.Friday);
            (Point, Some, None) = (new Point { X = 1, Y = -2 }, 5, null);
            Utc = new DateTime(2024, 2, 29, 13, 14, 15, 250, DateTimeKind.Utc);
            Unspecified = DateTime.MinValue;
            Offset = new DateTimeOffset(2024, 1, 1, 0, 30, 0, TimeSpan.FromMinutes(-210));
            Span = -new TimeSpan(1, 2, 3, 4, 500);
            Guid = Guid.Parse("00112233-4455-6677-8899-aabbccddeeff");
            (Price, Least) = (0.050m, decimal.MinValue);
            (Boxed, BoxedColour, Type) = (42L, Colour.Blue, typeof(List<Order>));
            if (Type.GetType("System.DateOnly") is Type date) Date = Activator.CreateInstance(date, 2024, 3, 1);

            First = new Order { Customer = "Ada", Place = new Pair<string, Point> { Key = "home", Value = Point } };
            First.Next = new RushOrder { Customer = "Bob", Next = First };
            Holder = new Holder<Order> { Held = new Pair<Order, Colour> { Key = First, Value = Colour.Green } };
            (Method, Static) = (First.Ship, Measure);
            Several = Method + First.Next.Ship + First.Ship;
            Order.Line.Unit = "kg";
            (Cache<int>.Last, Cache<int>.Hits) = (7, 1);
            (Cache<string>.Last, Cache<string>.Hits) = ("seven", 2);
            (Cache<Point>.Last, Cache<Point>.Hits) = (Point, 3);
            (Left.Twin.Side, Right.Twin.Side) = ("left", "right");
        }
    }

    static class PerThread
    {
        [ThreadStatic] static string name;
        [ThreadStatic] static int number;

        public static void Plant()
        {
            using var planted = new SemaphoreSlim(0);
            for (int i = 1; i <= 2; i++)
            {
                int own = i;
                new Thread(() =>
                {
                    (name, number) = ($"worker {own}", 100 * own);
                    planted.Release();
                    Thread.Sleep(Timeout.Infinite);
                    GC.KeepAlive(name + number);
                }) { IsBackground = true }.Start();
                planted.Wait();
            }
        }
    }

    /// <summary>Its thread static is used only while its constructor runs.</summary>
    static class Early
    {
        [ThreadStatic] public static string name;

        static Early() => name = "early";

        public static void Plant() { }
    }

    class Dead
    {
        public int Number;

        public static void Plant() => GC.KeepAlive(new WeakReference(new Dead { Number = 13 }));
    }

    static class Emitted
    {
        public static object Instance;

        /// <summary>Fields that are defined out of order need the metadata's tables of pointers.</summary>
        public static void Plant()
        {
            ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run)
                .DefineDynamicModule("Made");
            TypeBuilder first = module.DefineType("Made.First"), second = module.DefineType("Made.Second");
            first.DefineField("A", typeof(int), FieldAttributes.Public);
            second.DefineField("B", typeof(int), FieldAttributes.Public);
            first.DefineField("C", typeof(DayOfWeek), FieldAttributes.Public);
            second.CreateType();
            Instance = Activator.CreateInstance(first.CreateType());
            Instance.GetType().GetField("C").SetValue(Instance, DayOfWeek.Monday);
        }
    }
}

namespace Values.Left
{
    static class Twin
    {
        public static string Side;
    }
}

namespace Values.Right
{
    static class Twin
    {
        public static string Side;
    }
}
