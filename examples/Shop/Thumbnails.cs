using System;
using System.Runtime.InteropServices;

namespace Shop
{
    /// <summary>The native leak: buffers outside the GC heap that nobody frees.</summary>
    static class Thumbnails
    {
        const int Megabyte = 1_000_000;

        public static void Leak(int megabytes)
        {
            for (int i = 0; i < megabytes; i++)
            {
                IntPtr pixels = Marshal.AllocHGlobal(Megabyte);
                // A page becomes resident only once it is written to.
                for (int offset = 0; offset < Megabyte; offset += Environment.SystemPageSize)
                    Marshal.WriteByte(pixels, offset, 0xFF);
            }
        }
    }
}
