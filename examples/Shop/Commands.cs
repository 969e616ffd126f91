using System;

namespace Shop
{
    /// <summary>Each command is answered with one line, once its work is done.</summary>
    static class Commands
    {
        const string Usage = "error: try hold MB, release, native MB, spike MB MS, collect, heap, exit CODE";

        public static int? ExitCode { get; private set; }

        public static string Run(string line)
        {
            string[] words = line.Split(' ', StringSplitOptions.RemoveEmptyEntries);
            int first = 0, second = 0;
            if (words.Length == 0
                || (words.Length > 1 && !int.TryParse(words[1], out first))
                || (words.Length > 2 && !int.TryParse(words[2], out second))
                || first < 0 || second < 0)
                return Usage;

            switch (words[0], words.Length - 1)
            {
                case ("hold", 1):
                    OrderCache.Grow(megabytes: first);
                    break;
                case ("release", 0):
                    OrderCache.Clear();
                    break;
                case ("native", 1):
                    Thumbnails.Leak(megabytes: first);
                    break;
                case ("spike", 2):
                    SalesReport.Build(megabytes: first, holdMilliseconds: second);
                    break;
                case ("collect", 0):
                    GC.Collect();
                    break;
                case ("heap", 0):
                    return GC.GetTotalMemory(forceFullCollection: false).ToString();
                case ("exit", 1):
                    ExitCode = first;
                    break;
                default:
                    return Usage;
            }
            return "ok";
        }
    }
}
