using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Faulty
{
    static class Belt
    {
        public sealed class JamException : Exception
        {
            public JamException(string message) : base(message) { }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Jam() => throw new JamException("stuck; \"Größe\" <b>&\n\u001b[31m");

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Stall() => throw new TimeoutException("late");

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Measure(string text) => text.Length;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Find() => new Dictionary<int, int>()[7];

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Fill() => GC.KeepAlive(new byte[1 << 30]);
    }

    /// <summary>Throws on command. One reply per command.</summary>
    static class Program
    {
        static int Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
            {
                string[] words = line.Split(' ');
                switch (words[0])
                {
                    case "jam": Survive(Belt.Jam); break;
                    case "stall": Survive(Belt.Stall); break;
                    case "null": Survive(() => Belt.Measure(null)); break;
                    case "find": Survive(() => Belt.Find()); break;
                    case "fill": Survive(Belt.Fill); break;
                    case "storm": Start(() => { while (true) Survive(Belt.Stall); }); break;
                    case "crash": Start(() => { Thread.Sleep(100); Belt.Jam(); }); break;
                }
                Console.WriteLine("ok");
                if (words[0] == "exit")
                    return int.Parse(words[1]);
            }
            return 0;
        }

        static void Start(ThreadStart work) => new Thread(work) { IsBackground = true }.Start();

        static void Survive(Action work)
        {
            try { work(); }
            catch (Exception) { }
        }
    }
}
