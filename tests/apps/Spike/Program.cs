using System;
using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Spike
{
    /// <summary>Memory that rises and falls on command. Speaks like the Shop example.</summary>
    static class Program
    {
        static IntPtr native;
        static dynamic meter;
        static volatile int level;

        static int Main()
        {
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            while (Console.ReadLine() is string line)
            {
                string[] words = line.Split(' ');
                string reply = "ok";
                switch (words[0])
                {
                    case "spike":
                        Burst.Run(megabytes: int.Parse(words[1]), holdMilliseconds: int.Parse(words[2]));
                        break;
                    case "gaps":
                        Burst.LeaveGaps(megabytes: int.Parse(words[1]));
                        break;
                    case "native":
                        SetNative(megabytes: int.Parse(words[1]));
                        break;
                    case "level":
                        SetLevel(int.Parse(words[1]));
                        break;
                    case "heap":
                        reply = GC.GetTotalMemory(forceFullCollection: false).ToString();
                        break;
                    case "crash":
                        throw new InvalidOperationException("asked to crash");
                    case "exit":
                        Console.WriteLine(reply);
                        return int.Parse(words[1]);
                    default:
                        reply = "error: unknown command";
                        break;
                }
                Console.WriteLine(reply);
            }
            return 0;
        }

        // One block, which malloc maps and unmaps by itself if it is over 32 MB.
        static void SetNative(int megabytes)
        {
            int bytes = megabytes * 1_000_000;
            Marshal.FreeHGlobal(native);
            native = Marshal.AllocHGlobal(bytes);
            for (int at = 0; at < bytes; at += 4096)
                Marshal.WriteByte(native, at, 1);
        }

        // Bound late, because .NET Core 3.1 has no Meter to compile against.
        static void SetLevel(int value)
        {
            level = value;
            if (meter is object)
                return;
            Type type = Type.GetType("System.Diagnostics.Metrics.Meter, System.Diagnostics.DiagnosticSource", true);
            meter = Activator.CreateInstance(type, "Test.Spike");
            meter.CreateObservableGauge("level", (Func<int>)(() => level));
        }
    }
}
