using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

namespace Leaky
{
    /// <summary>Memory that is freed, and that glibc's malloc cannot give back.</summary>
    static class Arenas
    {
        const int Piece = 24 * 1000;

        /// <summary>Returns the highest block, which is not freed and so holds the rest in the arena.</summary>
        static IntPtr FreeBatch(double bytes)
        {
            var batch = new List<IntPtr>();
            while (batch.Count * (double)Piece < bytes)
                batch.Add(Habits.Malloc(Piece));
            batch.Add(Habits.Malloc(Piece));
            IntPtr last = batch[0];
            foreach (IntPtr block in batch)
                last = (long)block > (long)last ? block : last;
            batch.Remove(last);
            batch.ForEach(Marshal.FreeHGlobal);
            return last;
        }

        /// <summary>`repeat` must give each thread one turn a second. Nothing is leaked.</summary>
        public static void TakeTurns(double growth, int threads, Action<Action> repeat, double bytes = 0)
        {
            var turns = new SemaphoreSlim[threads];
            for (int i = 0; i < threads; i++)
            {
                var turn = turns[i] = new SemaphoreSlim(0);
                new Thread(() =>
                {
                    IntPtr held = IntPtr.Zero;
                    for (double size = bytes / threads; ; size += growth / threads)
                    {
                        turn.Wait();
                        IntPtr next = FreeBatch(size);
                        Marshal.FreeHGlobal(held);
                        held = next;
                    }
                }) { IsBackground = true }.Start();
            }
            int count = 0;
            repeat(() => turns[count++ % threads].Release());
        }

        struct MallocInfo
        {
            public long Size, Chunks, FastChunks, MappedBlocks, MappedSize, Unused, FastFree, InUse, Free, Top;
        }

        [DllImport("libc")]
        static extern MallocInfo mallinfo2();

        [DllImport("libc")]
        static extern int memfd_create(string name, int flags);

        [DllImport("libc")]
        static extern int ftruncate(int fd, long size);

        static void Map(int bytes, int flags, int fd)
        {
            const int ReadWrite = 3;
            IntPtr start = Habits.mmap(IntPtr.Zero, bytes, ReadWrite, flags, fd, 0);
            for (int at = 0; at < bytes; at += 1000)
                Marshal.WriteByte(start, at, 1);
        }

        public static void Plant()
        {
            const int Megabyte = 1000 * 1000, Shared = 1, PrivateAnonymous = 0x22;
            Habits.Malloc(40 * Megabyte);
            Marshal.AllocHGlobal(50 * Megabyte);
            Map(20 * Megabyte, PrivateAnonymous, -1);
            int fd = memfd_create("planted\u001b", 0);
            ftruncate(fd, 10 * Megabyte);
            Map(10 * Megabyte, Shared, fd);
            var small = new IntPtr[50 * 1000];
            for (int i = 0; i < small.Length; i++)
                small[i] = Habits.Malloc(100);
            for (int i = 0; i < 3000; i++)
                Habits.Malloc(Piece);
            FreeBatch(40 * Megabyte);
            Array.ForEach(small, Marshal.FreeHGlobal);
            // Twice, since the first line is compiled and allocates.
            foreach (string word in new[] { "warm", "mallinfo" })
            {
                MallocInfo info = mallinfo2();
                Console.WriteLine($"{word} {{\"size\":{info.Size},\"free\":{info.Free},\"mapped_size\":{info.MappedSize}}}");
            }
            Thread.Sleep(Timeout.Infinite);
        }
    }
}
