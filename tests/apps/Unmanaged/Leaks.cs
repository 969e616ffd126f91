using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Unmanaged
{
    static class Leaks
    {
        const int BlockBytes = 100_000, BigBytes = 40_000_000, ZlibStreamBytes = 112;
        const int ReadWrite = 3, PrivateAnonymous = 0x22;
        const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

        /// <summary>Before each leak, other code uses and frees a block of the same size.</summary>
        public static volatile bool HasTwin;

        [DllImport("libc")] static extern IntPtr mmap(IntPtr at, long size, int access, int flags, int file, long offset);
        [DllImport("libz.so.1")] static extern IntPtr zlibVersion();
        [DllImport("libz.so.1")] static extern int deflateInit_(IntPtr stream, int level, IntPtr version, int size);
        [DllImport("libsqlite3.so.0")] static extern int sqlite3_open(string name, out IntPtr database);
        [DllImport("libsqlite3.so.0")] static extern int sqlite3_exec(IntPtr database, string sql, IntPtr callback, IntPtr context, IntPtr error);

        public static void Run(string kind, int megabytes)
        {
            Action leak = kind switch
            {
                "hglobal" => LeakHGlobal,
                "zlib" => LeakZlib,
                "sqlite" => LeakSqlite,
                _ => LeakMmap,
            };
            for (int i = 0; i < megabytes * 10; i++)
            {
                if (HasTwin)
                    UseAndFree(BlockBytes);
                leak();
                Thread.Sleep(kind == "sqlite" ? 30 : 5);
            }
        }

        // Optimized and this small, a method keeps no frame pointer.
        [MethodImpl(Kept)]
        static void LeakHGlobal() => Touch(Marshal.AllocHGlobal(BlockBytes), BlockBytes);

        [MethodImpl(Kept)]
        static void LeakMmap() => Touch(mmap(IntPtr.Zero, BlockBytes, ReadWrite, PrivateAnonymous, -1, 0), BlockBytes);

        [MethodImpl(Kept)]
        static void LeakZlib()
        {
            IntPtr stream = Marshal.AllocHGlobal(ZlibStreamBytes);
            Marshal.Copy(new byte[ZlibStreamBytes], 0, stream, ZlibStreamBytes);
            deflateInit_(stream, 6, zlibVersion(), ZlibStreamBytes);
        }

        [MethodImpl(Kept)]
        static void LeakSqlite()
        {
            sqlite3_open(":memory:", out IntPtr database);
            sqlite3_exec(database, $"create table t as select randomblob({BlockBytes})", IntPtr.Zero, IntPtr.Zero, IntPtr.Zero);
        }

        public static void Churn(bool isBig)
        {
            while (true)
                UseAndFree(isBig ? BigBytes : 100);
        }

        public static long TimeMallocs(int count, int bytes)
        {
            var watch = Stopwatch.StartNew();
            for (int i = 0; i < count; i++)
                UseAndFree(bytes);
            return (long)(watch.Elapsed.TotalMilliseconds * 1000);
        }

        [MethodImpl(Kept)]
        static void UseAndFree(int bytes) => Marshal.FreeHGlobal(Touch(Marshal.AllocHGlobal(bytes), bytes));

        // It returns a value that the caller drops, so that the call is no tail call.
        [MethodImpl(Kept)]
        static IntPtr Touch(IntPtr block, int bytes)
        {
            for (int at = 0; at < bytes; at += 2048)
                Marshal.WriteByte(block, at, 1);
            return block;
        }
    }
}
