using System;
using System.Buffers.Text;
using System.Runtime.InteropServices;
using System.Text;

namespace Leaky
{
    /// <summary>Prints a line when the heap has no room left, so it allocates nothing then.</summary>
    static class LastWords
    {
        const string Start = "out of memory due_ms=";
        static readonly byte[] Line = Encoding.ASCII.GetBytes(Start.PadRight(64));

        [DllImport("libc")]
        static extern long write(int fd, byte[] bytes, long count);

        /// <summary>Loads what Say needs while there is still room.</summary>
        public static void Prepare() => Write(-1, 0);

        /// <summary>The Unix time at which the failed step was due, however late it ran.</summary>
        public static void Say(long dueMs) => Write(1, dueMs);

        static void Write(int fd, long dueMs)
        {
            Utf8Formatter.TryFormat(dueMs, Line.AsSpan(Start.Length), out int digits);
            Line[Start.Length + digits] = (byte)'\n';
            write(fd, Line, Start.Length + digits + 1);
        }
    }
}
