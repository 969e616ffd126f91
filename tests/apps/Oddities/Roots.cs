using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Oddities
{
    class ByStatic { }
    class ByGenericStatic { }
    class ByStructStatic { }
    class ByThreadStatic { }
    class ByGenericThreadStatic { }
    class ByHandle { }
    class ByDependent { }
    class ByDeadDependent { }
    class ByWeakHandle { }
    class ByStack { }
    class ByDeadLocal { }
    class ByInteriorPointer { public long Inside; }
    class AwaitsFinalizer { ~AwaitsFinalizer() { } }

    static class PerType<T>
    {
        public static object Shared;
        [ThreadStatic] public static object Own;
    }

    /// <summary>Each type above is held in one way alone. Most have 100 instances.</summary>
    static class Roots
    {
        static readonly ConditionalWeakTable<object, object> Attached = new ConditionalWeakTable<object, object>();
        static readonly ManualResetEventSlim Finalizing = new ManualResetEventSlim();
        static object Plain;
        public static (long Number, object Items) Pair;
        [ThreadStatic] static object PerThread;

        static T[] Hundred<T>() where T : new() => Enumerable.Range(0, 100).Select(_ => new T()).ToArray();

        public static void Plant()
        {
            Plain = Hundred<ByStatic>();
            Pair = (1, Hundred<ByStructStatic>());
            PerType<string>.Shared = Hundred<ByGenericStatic>();
            GCHandle.Alloc(Hundred<ByHandle>());
            Attached.Add(Plain, Hundred<ByDependent>());
        }

        public static void PlantWeakly()
        {
            Attached.Add(new object(), Hundred<ByDeadDependent>());
            GCHandle.Alloc(Hundred<ByWeakHandle>(), GCHandleType.Weak);
        }

        public static void PlantOnThreads()
        {
            using var planted = new CountdownEvent(1);
            new Thread(() => Forget(planted)) { IsBackground = true }.Start();
            planted.Wait();
        }

        // Optimized code leaves the address in a register or on the stack, where the GC ignores it.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Forget(CountdownEvent planted)
        {
            object dead = Hundred<ByDeadLocal>();
            object local = new object[] { Hundred<ByStack>(), new string('s', 5000), new string('s', 5000) };
            GC.KeepAlive(dead);
            Hold(planted, local, ref new ByInteriorPointer().Inside);
            GC.KeepAlive(planted);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Hold(CountdownEvent planted, object local, ref long inside)
        {
            PerThread = Hundred<ByThreadStatic>();
            PerType<int>.Own = Hundred<ByGenericThreadStatic>();
            planted.Signal();
            Thread.Sleep(Timeout.Infinite);
            inside++;
            GC.KeepAlive(local);
        }

        class Blocker
        {
            ~Blocker()
            {
                Finalizing.Set();
                Thread.Sleep(Timeout.Infinite);
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Drop(Func<object> make) => make();

        public static void FillFinalizerQueue()
        {
            Drop(() => new Blocker());
            GC.Collect();
            Finalizing.Wait();
            Drop(Hundred<AwaitsFinalizer>);
            GC.Collect();
        }
    }
}
