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

    sealed class Scratch { public readonly byte[] Data = new byte[500]; }

    sealed class Job { public readonly byte[] Data = new byte[500]; }

    sealed class Finalizable
    {
        public readonly byte[] Data = new byte[500];

        ~Finalizable() => Thread.Sleep(Timeout.Infinite);
    }

    /// <summary>Objects that are held by something other than a field.</summary>
    static class Holds
    {
        static readonly ConditionalWeakTable<Owner, Attachment> Attachments =
            new ConditionalWeakTable<Owner, Attachment>();
        static readonly List<Owner> Owners = new List<Owner>();
        static readonly List<Observed> StillInUse = new List<Observed>();
        static readonly List<WeakReference> WeakReferences = new List<WeakReference>();
        static readonly LinkedList<Job> Jobs = new LinkedList<Job>();

        [ThreadStatic] static List<Scratch> threadScratch;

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

        /// <summary>Two threads that live on have half each.</summary>
        public static void InThreadStatic(int count)
        {
            var made = new SemaphoreSlim(0);
            for (int i = 0; i < 2; i++)
            {
                new Thread(() =>
                {
                    FillThreadStatic(count / 2);
                    made.Release();
                    Thread.Sleep(Timeout.Infinite);
                }) { IsBackground = true }.Start();
                made.Wait();
            }
        }

        /// <summary>The first finalizer never returns, so the others stay in the queue.</summary>
        public static void BlockFinalizer(int count)
        {
            var maker = new Thread(() => Make<Finalizable>(count));
            maker.Start();
            maker.Join();
            GC.Collect();
        }

        /// <summary>A handle holds one node too, so that no object dominates the others.</summary>
        public static void InLinkedList(int count)
        {
            foreach (Job job in Make<Job>(count)) Jobs.AddLast(job);
            GCHandle.Alloc(Jobs.Last.Previous);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void FillThreadStatic(int count) => threadScratch = new List<Scratch>(Make<Scratch>(count));

        static T[] Make<T>(int count) where T : new()
        {
            var made = new T[count];
            for (int i = 0; i < count; i++) made[i] = new T();
            return made;
        }
    }
}
