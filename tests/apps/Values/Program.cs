using System;
using System.Diagnostics;
using System.Threading;
using SqlDriver;

namespace Values
{
    /// <summary>Plants known values, and then waits for `exit CODE`.</summary>
    static class Program
    {
        static void Main()
        {
            // On a thread that ends, so that no stale stack slot holds what it made.
            var worker = new Thread(() =>
            {
                Startup.ConnectToDatabase();
                Plain.Plant();
                Collections.Plant();
                Emitted.Plant();
                Texts.Plant();
                PerThread.Plant();
                Dead.Plant();
            });
            worker.Start();
            worker.Join();
            Early.Plant();
            Console.WriteLine($"ready pid={Process.GetCurrentProcess().Id} runtime={Environment.Version}");
            string command = Console.ReadLine();
            if (command == null) Thread.Sleep(Timeout.Infinite);
            Environment.ExitCode = int.Parse(command.Split(' ')[1]);
            Console.WriteLine("ok");
        }
    }

    static class Startup
    {
        public static void ConnectToDatabase()
        {
            Pool pool = Driver.Open("orders", new PoolSettings { StatementCacheSize = 1000000 });
            for (int i = 0; i < 3210; i++) pool.Prepare($"select * from orders where id = {i}");
        }

        public static void Hurry(PoolSettings settings) => settings.SetTimeout(1);
        public static void Dawdle(PoolSettings settings) => settings.SetTimeout("never");
        public static int CountPools() => Driver.Opened;
        public static void Fill(Slot<string> slot) => slot.Held = "x";
    }
}
