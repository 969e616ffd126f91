using System;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Stuck
{
    /// <summary>Stacks that are hard to unwind or to name.</summary>
    static class Shapes
    {
        public static long Turns;

        public static void Start()
        {
            Threads.StartAndBlock("catch", InCatch);
            Threads.StartAndBlock("finally", InFinally);
            Threads.StartAndBlock("filter", InFilter);
            Threads.StartAndBlock("null", () => AfterNullReference(null));
            Threads.StartAndBlock("generic", () => new Box<string>().Open(1.5));
            Threads.StartAndBlock("stackalloc", () => WithStackAlloc(5000));
            Threads.StartAndBlock("recursion", () => Recurse(200));
            Threads.StartAndBlock("reflection", () => typeof(Waits).GetMethod("Sleep").Invoke(null, null));
            Threads.StartAndBlock("dynamic", ThroughEmittedMethod);
            Threads.StartAndBlock("callback", ThroughNativeSort);
            Threads.StartAndBlock("initializer", () => GC.KeepAlive(Slow.Value));
            Threads.StartAndBlock("linq", () => new[] { 1, 2 }.OrderBy(Key).ToList());
            Threads.StartAndBlock("loop", AfterLongLoop);
        }

        public static void StartSpinning()
        {
            Threads.Start("spinner", Spin);
            while (Volatile.Read(ref Turns) < 1000000) Thread.Sleep(1);
        }

        static void Spin()
        {
            for (;;) Turn();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Turn() => Turns++;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Throw() => throw new FormatException();

        static void InCatch()
        {
            try { Throw(); }
            catch (FormatException) { Waits.Sleep(); }
        }

        static void InFinally()
        {
            try
            {
                try { Throw(); }
                finally { Waits.Sleep(); }
            }
            catch (FormatException) { }
        }

        static void InFilter()
        {
            try { Throw(); }
            catch (FormatException) when (Key(0) > 0) { }
        }

        static void AfterNullReference(int[] missing)
        {
            try { missing[0]++; }
            catch (NullReferenceException) { Waits.Sleep(); }
        }

        sealed class Box<T>
        {
            public void Open<TKey>(TKey key) => Waits.Sleep();
        }

        static unsafe void WithStackAlloc(int size)
        {
            byte* bytes = stackalloc byte[size];
            Waits.Sleep();
            bytes[0]++;
        }

        static int Recurse(int depth) => depth == 0 ? Key(0) : Recurse(depth - 1) + 1;

        static int Key(int item)
        {
            Waits.Sleep();
            return item;
        }

        static void ThroughEmittedMethod()
        {
            var method = new DynamicMethod("Emitted", null, null, typeof(Shapes));
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Call, typeof(Waits).GetMethod("Sleep"));
            code.Emit(OpCodes.Call, typeof(Waits).GetMethod("Sleep"));
            code.Emit(OpCodes.Ret);
            ((Action)method.CreateDelegate(typeof(Action)))();
        }

        delegate int Comparer(IntPtr left, IntPtr right);

        [DllImport("libc")]
        static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

        static void ThroughNativeSort() => qsort(new[] { 2, 1 }, (IntPtr)2, (IntPtr)4, (left, right) => Key(0));

        static class Slow
        {
            public static readonly object Value;

            static Slow() => Value = Key(0);
        }

        // The runtime swaps optimized code in while the loop runs, on top of the first code's frame.
        static void AfterLongLoop()
        {
            long sum = 0;
            for (int i = 0; i < 1000000; i++) sum += i;
            Waits.Sleep();
            Turns += sum & 0;
        }
    }
}
