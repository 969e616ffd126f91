using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Hoard
{
    sealed class Owner { }

    sealed class Attachment { public readonly byte[] Data = new byte[1000]; }

    sealed class StackHeld { }

    sealed class HandleHeld { }

    sealed class WeaklyHeld { }

    sealed class Observed { }

    /// <summary>Objects that are held by something other than a field.</summary>
    static class Holds
    {
        static readonly ConditionalWeakTable<Owner, Attachment> Attachments =
            new ConditionalWeakTable<Owner, Attachment>();
        static readonly List<Owner> Owners = new List<Owner>();
        static readonly List<Observed> StillInUse = new List<Observed>();
        static readonly List<WeakReference> WeakReferences = new List<WeakReference>();

        public static void Attach(int count)
        {
            foreach (Owner owner in Make<Owner>(count))
            {
                Owners.Add(owner);
                Attachments.Add(owner, new Attachment());
            }
        }

        public static void OnStack(int count)
        {
            var made = new SemaphoreSlim(0);
            new Thread(() =>
            {
                StackHeld[] held = Make<StackHeld>(count);
                made.Release();
                Thread.Sleep(Timeout.Infinite);
                GC.KeepAlive(held);
            }) { IsBackground = true }.Start();
            made.Wait();
        }

        public static void ByHandle(int count)
        {
            foreach (HandleHeld held in Make<HandleHeld>(count)) GCHandle.Alloc(held);
        }

        /// <summary>The next GC takes each WeaklyHeld. Each Observed stays, since a list holds it too.</summary>
        public static void Weakly(int count)
        {
            foreach (Observed observed in Make<Observed>(count))
            {
                StillInUse.Add(observed);
                WeakReferences.Add(new WeakReference(observed));
                WeakReferences.Add(new WeakReference(new WeaklyHeld()));
            }
        }

        static T[] Make<T>(int count) where T : new()
        {
            var made = new T[count];
            for (int i = 0; i < count; i++) made[i] = new T();
            return made;
        }
    }
}
