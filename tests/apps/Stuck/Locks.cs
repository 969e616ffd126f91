using System;
using System.Threading;

namespace Stuck
{
    sealed class Account { }

    sealed class Ledger { }

    sealed class Till { }

    sealed class Diary { }

    static class Locks
    {
        static readonly Till Till = new Till();
        static readonly Diary Diary = new Diary();
        static readonly ReaderWriterLockSlim Catalog = new ReaderWriterLockSlim();

        /// <summary>One thread holds a lock, and five wait for it.</summary>
        public static void Crowd()
        {
            Threads.StartAndBlock("cashier", () => Hold(Till));
            for (int i = 0; i < 5; i++) Threads.StartAndBlock($"customer {i}", Pay);
        }

        /// <summary>A lock that nobody waits for stays in its object's header, with its depth.</summary>
        public static void HoldAlone() => Threads.StartAndBlock("loner", () => { lock (Diary) Hold(Diary); });

        public static void HoldForWriting()
        {
            Threads.StartAndBlock("writer", () => { Catalog.EnterWriteLock(); Waits.Sleep(); });
            Threads.StartAndBlock("reader", () => Catalog.EnterReadLock());
        }

        static void Hold(object what)
        {
            lock (what) Waits.Sleep();
        }

        static void Pay()
        {
            lock (Till) Waits.Sleep();
        }

        public static void Deadlock()
        {
            var account = new Account();
            var ledger = new Ledger();
            Cross("debit", "credit", meet => Transfer(account, ledger, meet), meet => Transfer(ledger, account, meet));
        }

        static void Transfer(object first, object second, Action meet)
        {
            lock (first)
            {
                meet();
                lock (second) Waits.Sleep();
            }
        }

        /// <summary>With System.Threading.Lock, which .NET 9 brought.</summary>
        public static void DeadlockOfLockObjects()
        {
            Type type = typeof(Monitor).Assembly.GetType("System.Threading.Lock");
            Action NewLock() => (Action)Delegate.CreateDelegate(typeof(Action), Activator.CreateInstance(type, true), "Enter");
            Action left = NewLock(), right = NewLock();
            Cross("left", "right", meet => EnterBoth(left, right, meet), meet => EnterBoth(right, left, meet));
        }

        static void EnterBoth(Action first, Action second, Action meet)
        {
            first();
            meet();
            second();
        }

        // Each thread takes one lock, and meets the other before it takes the second.
        static void Cross(string oneName, string otherName, Action<Action> one, Action<Action> other)
        {
            int met = 0;
            void Meet()
            {
                Interlocked.Increment(ref met);
                while (Volatile.Read(ref met) < 2) Thread.Yield();
            }

            Thread first = Threads.Start(oneName, () => one(Meet));
            Threads.StartAndBlock(otherName, () => other(Meet));
            Threads.AwaitBlock(first);
        }
    }
}
