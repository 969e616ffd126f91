using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cramped
{
    /// <summary>A steady service that can be brought close to its limits, a command at a time.</summary>
    static class Program
    {
        const int Small = 1000, Large = 1 << 20, SetDumpable = 4;
        static readonly LinkedList<byte[]> held = new LinkedList<byte[]>();
        static readonly List<int> files = new List<int>();
        static object garbage;
        static int rounds;
        static volatile bool isCalm;

        static int Main()
        {
            Background(Serve);
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ');
                if (words[0] == "exit")
                {
                    Console.WriteLine("ok");
                    return words.Length > 1 ? int.Parse(words[1]) : 0;
                }
                Console.WriteLine(Run(words[0], Array.ConvertAll(words[1..], int.Parse)));
            }
            return 0;
        }

        static string Run(string command, int[] numbers)
        {
            switch (command)
            {
                case "limit":
                    return GC.GetGCMemoryInfo().TotalAvailableMemoryBytes.ToString();
                case "rounds":
                    return rounds.ToString();
                case "hold": // KIB
                    for (long bytes = numbers[0] * 1024L; bytes > 0; bytes -= Small + 72)
                        held.AddLast(Touched(Small));
                    break;
                case "fill": // KIB: takes all that the GC gives, and hands this much back
                    Fill(numbers[0]);
                    break;
                case "release":
                    held.Clear();
                    GC.Collect();
                    break;
                case "leak": // MIB_PER_SECOND LARGE
                    Background(() => Pace(numbers[0], numbers[1] > 0 ? Large : Small, block => held.AddLast(block)));
                    break;
                case "sawtooth": // MIB_PER_SECOND MIB_KEPT LARGE: each block lives long enough to grow old
                    Background(() => Turn(numbers[0], numbers[1], numbers[2] > 0 ? Large : Small));
                    break;
                case "threads": // COUNT
                    for (int i = 0; i < numbers[0]; i++)
                        Background(() => Thread.Sleep(Timeout.Infinite));
                    break;
                case "files": // COUNT: opens that many more
                    for (int i = 0; i < numbers[0]; i++)
                        files.Add(open("/dev/null", 0));
                    break;
                case "close":
                    files.ForEach(file => close(file));
                    files.Clear();
                    break;
                case "undumpable":
                    prctl(SetDumpable, 0, 0, 0, 0);
                    break;
                case "storm":
                    Background(() => { while (!isCalm) GC.Collect(); });
                    break;
                case "calm":
                    isCalm = true;
                    break;
                default:
                    return "error: no such command";
            }
            return "ok";
        }

        [DllImport("libc")] static extern int open(string path, int flags);
        [DllImport("libc")] static extern int close(int file);
        [DllImport("libc")] static extern int prctl(int option, long a, long b, long c, long d);

        static void Background(ThreadStart work) => new Thread(work, 256 << 10) { IsBackground = true }.Start();

        static byte[] Touched(int size)
        {
            var block = new byte[size];
            for (int i = 0; i < size; i += 4096)
                block[i] = 1;
            return block;
        }

        static void Serve()
        {
            for (; ; Thread.Sleep(20), rounds++)
                if (Monitor.TryEnter(held))
                {
                    garbage = new byte[Small];
                    Monitor.Exit(held);
                }
        }

        static void Fill(int spareKib)
        {
            lock (held)
            {
                try
                {
                    for (; ; )
                        held.AddLast(Touched(Small));
                }
                catch (OutOfMemoryException)
                {
                    for (long bytes = spareKib * 1024L; bytes > 0; bytes -= Small + 72)
                        held.RemoveLast();
                }
                GC.Collect();
            }
        }

        static void Pace(int mibPerSecond, int size, Action<byte[]> keep)
        {
            var clock = Stopwatch.StartNew();
            for (long bytes = 0; ; Thread.Sleep(10))
            {
                // After a pause it goes on at its pace, and does not catch up.
                long due = clock.ElapsedMilliseconds * mibPerSecond * 1048;
                for (bytes = Math.Max(bytes, due - mibPerSecond * 104800L); bytes < due; bytes += size)
                    keep(Touched(size));
            }
        }

        static void Turn(int mibPerSecond, int mibKept, int size)
        {
            var ring = new byte[(long)mibKept * Large / size][];
            int next = 0;
            Pace(mibPerSecond, size, block =>
            {
                ring[next] = block;
                next = (next + 1) % ring.Length;
            });
        }
    }
}
