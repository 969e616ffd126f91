using System;
using System.IO;
using System.IO.MemoryMappedFiles;
using System.Runtime.InteropServices;

namespace Oddities
{
    /// <summary>Gigabytes of address space that hold nothing.</summary>
    static class Mappings
    {
        public static object[] Nulls;
        public static MemoryMappedViewAccessor View;

        [DllImport("libc")]
        static extern IntPtr mmap(IntPtr address, long size, int protection, int flags, int file, long offset);

        public static void Plant()
        {
            const int readWrite = 3, privateAnonymousUnreserved = 0x4022;
            Nulls = new object[40_000_000];
            Marshal.WriteByte(mmap(IntPtr.Zero, 4L << 30, readWrite, privateAnonymousUnreserved, -1, 0), 1);
            View = MemoryMappedFile.CreateFromFile("orders.sorted.db", FileMode.Create, null, 1L << 30)
                .CreateViewAccessor(0, 0, MemoryMappedFileAccess.Read);
        }
    }
}
