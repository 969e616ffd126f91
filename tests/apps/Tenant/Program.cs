using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Threading;

namespace Tenant
{
    /// <summary>Lives under a limit, and answers each line of its input with one line.</summary>
    /// <remarks>
    /// KIND is tiny or small (objects), large (arrays) or native (malloc). Sizes are in MiB.
    ///   hold KIND SIZE          keeps that much more
    ///   leak KIND RATE          keeps that much more each second
    ///   churn KIND RATE SIZE    allocates at that rate, and keeps only the latest SIZE
    ///   stop                    ends the leak or the churn
    ///   allocated               how much those have allocated in all
    ///   collections GENERATION  how many there have been
    ///   server                  1 under the server GC, else 0
    ///   ping, exit CODE
    /// </remarks>
    static class Program
    {
        const int Mebibyte = 1 << 20;

        static readonly Queue<object> Kept = new Queue<object>();
        static Thread worker;
        static volatile bool stopping;
        static int allocated;

        sealed class Link
        {
            public Link Next;
            public readonly byte[] Payload = new byte[200];
        }

        static object SmallObjects()
        {
            const int bytesPerLink = 256;
            Link head = null;
            for (int i = 0; i < Mebibyte / bytesPerLink; i++)
                head = new Link { Next = head };
            return head;
        }

        sealed class Crumb
        {
            public Crumb Next;
        }

        static object TinyObjects()
        {
            const int bytesPerCrumb = 24;
            Crumb head = null;
            for (int i = 0; i < Mebibyte / bytesPerCrumb; i++)
                head = new Crumb { Next = head };
            return head;
        }

        static object LargeArray()
        {
            var array = new byte[Mebibyte];
            for (int i = 0; i < Mebibyte; i += Environment.SystemPageSize)
                array[i] = 1;
            return array;
        }

        static object NativeBlock()
        {
            IntPtr block = Marshal.AllocHGlobal(Mebibyte);
            for (int i = 0; i < Mebibyte; i += Environment.SystemPageSize)
                Marshal.WriteByte(block, i, 1);
            return block;
        }

        static void KeepMebibyte(string kind)
        {
            Kept.Enqueue(kind switch
            {
                "tiny" => TinyObjects(),
                "small" => SmallObjects(),
                "large" => LargeArray(),
                "native" => NativeBlock(),
                _ => throw new ArgumentException(kind),
            });
            Interlocked.Increment(ref allocated);
        }

        // Time lost to a pause is not made up for, as with requests that were never accepted.
        static void Allocate(string kind, int rate, int most)
        {
            while (!stopping)
            {
                var step = Stopwatch.StartNew();
                KeepMebibyte(kind);
                if (Kept.Count > most && Kept.Dequeue() is IntPtr block)
                    Marshal.FreeHGlobal(block);
                Thread.Sleep(Math.Max(0, 1000 / rate - (int)step.ElapsedMilliseconds));
            }
        }

        static void Start(string kind, int rate, int most)
        {
            stopping = false;
            worker = new Thread(() => Allocate(kind, rate, most)) { IsBackground = true };
            worker.Start();
        }

        static string Answer(string[] words)
        {
            switch (words[0])
            {
                case "hold":
                    for (int left = int.Parse(words[2]); left > 0; left--)
                        KeepMebibyte(words[1]);
                    return "ok";
                case "leak":
                    Start(words[1], int.Parse(words[2]), int.MaxValue);
                    return "ok";
                case "churn":
                    Start(words[1], int.Parse(words[2]), int.Parse(words[3]));
                    return "ok";
                case "stop":
                    stopping = true;
                    worker?.Join();
                    return "ok";
                case "allocated":
                    return Volatile.Read(ref allocated).ToString();
                case "collections":
                    return GC.CollectionCount(int.Parse(words[1])).ToString();
                case "server":
                    return GCSettings.IsServerGC ? "1" : "0";
                case "ping":
                case "exit":
                    return "ok";
                default:
                    return $"error: {words[0]}";
            }
        }

        static int Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ');
                Console.WriteLine(Answer(words));
                if (words[0] == "exit")
                    return int.Parse(words[1]);
            }
            return 0;
        }
    }
}
