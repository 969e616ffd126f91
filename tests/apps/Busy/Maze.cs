using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Busy
{
    /// <summary>Threads whose stacks are deep and keep changing, which makes a large trace quickly.</summary>
    static class Maze
    {
        const MethodImplOptions Visible = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
        const int Routes = 500;

        public static void Start(int threads)
        {
            for (int i = 0; i < threads; i++)
            {
                var random = new Random(i);
                Workers.Repeat(() =>
                {
                    int route = random.Next(Routes);
                    Turn((ulong)route * 0x9E3779B97F4A7C15, depth: 10 + route % 20);
                });
            }
        }

        [MethodImpl(Visible)]
        static void Turn(ulong route, int depth)
        {
            if (depth == 0)
            {
                Thread.Sleep(200);
                Workers.Count();
                return;
            }
            switch (route >> 62)
            {
                case 0: North(route << 2, depth - 1); break;
                case 1: East(route << 2, depth - 1); break;
                case 2: South(route << 2, depth - 1); break;
                default: West(route << 2, depth - 1); break;
            }
        }

        [MethodImpl(Visible)]
        static void North(ulong route, int depth) => Turn(route, depth);

        [MethodImpl(Visible)]
        static void East(ulong route, int depth) => Turn(route, depth);

        [MethodImpl(Visible)]
        static void South(ulong route, int depth) => Turn(route, depth);

        [MethodImpl(Visible)]
        static void West(ulong route, int depth) => Turn(route, depth);
    }
}
