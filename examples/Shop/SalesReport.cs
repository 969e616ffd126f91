using System;
using System.Threading;

namespace Shop
{
    /// <summary>The spike: a job that needs much memory for a moment, then gives it back.</summary>
    static class SalesReport
    {
        public static void Build(int megabytes, int holdMilliseconds)
        {
            var pages = new ReportPage[megabytes];
            for (int i = 0; i < pages.Length; i++)
                pages[i] = new ReportPage();
            Thread.Sleep(holdMilliseconds);

            Array.Clear(pages, 0, pages.Length);
            GC.Collect();
        }
    }

    sealed class ReportPage
    {
        readonly byte[] text = new byte[1_000_000];

        public ReportPage() => Array.Fill(text, (byte)' ');
    }
}
