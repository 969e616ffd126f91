using System;
using System.IO;
using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;

namespace Shop
{
    /// <summary>Console.In, except that input which cannot be read counts as ended.</summary>
    static class StandardInput
    {
        const int SIGTTIN = 21, SIG_IGN = 1, F_GETFD = 1;
        static readonly TextReader Reader = Open();

        public static string ReadLine()
        {
            try
            {
                return Reader.ReadLine();
            }
            catch (Exception e) when (e is IOException || e is UnauthorizedAccessException)
            {
                return null;
            }
        }

        static TextReader Open()
        {
            // A close-on-exec descriptor was not inherited: stdin was closed and its number reused.
            if (fcntl(0, F_GETFD) != 0)
                return TextReader.Null;

            // Otherwise `dotnet Shop.dll leak &` would be stopped for reading the terminal.
            signal(SIGTTIN, (IntPtr)SIG_IGN);
            // Console's own stream would set the terminal's modes, which stops a background job too.
            var descriptor = new SafeFileHandle(IntPtr.Zero, ownsHandle: false);
            return new StreamReader(new FileStream(descriptor, FileAccess.Read));
        }

        [DllImport("libc")]
        static extern int fcntl(int descriptor, int command);

        [DllImport("libc")]
        static extern IntPtr signal(int number, IntPtr handler);
    }
}
