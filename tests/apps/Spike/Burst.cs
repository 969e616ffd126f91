using System;
using System.Runtime;
using System.Text;
using System.Threading;

namespace Spike
{
    /// <summary>
    /// Memory that shows, in a dump, when the dump was taken. It is filled with lines that start
    /// with SPIKE-HELD, which are overwritten with SPIKE-GONE before it is released.
    /// </summary>
    static class Burst
    {
        const int LineBytes = 1000, BlockBytes = 1_000_000, FenceBytes = 85_000;
        const GCCollectionMode Aggressive = (GCCollectionMode)3;

        // Static, so that the blocks stay live whatever the JIT makes of the locals.
        static byte[][] blocks, fences;

        /// <summary>Leaves resident gaps in the large object heap, which the next spike fills.</summary>
        public static void LeaveGaps(int megabytes)
        {
            blocks = new byte[megabytes][];
            fences = new byte[megabytes][];
            for (int i = 0; i < megabytes; i++)
            {
                Array.Fill(blocks[i] = new byte[BlockBytes + LineBytes], (byte)1);
                fences[i] = new byte[FenceBytes];
            }
            Array.Clear(blocks, 0, blocks.Length);
            GC.Collect();
        }

        public static void Run(int megabytes, int holdMilliseconds)
        {
            byte[] held = Line("SPIKE-HELD"), gone = Line("SPIKE-GONE");
            blocks = new byte[megabytes][];
            for (int i = 0; i < blocks.Length; i++)
                Fill(blocks[i] = new byte[BlockBytes], held);
            Thread.Sleep(holdMilliseconds);

            foreach (byte[] block in blocks)
                Fill(block, gone);
            Array.Clear(blocks, 0, blocks.Length);
            GiveBack();
        }

        static byte[] Line(string marker) => Encoding.ASCII.GetBytes(marker.PadRight(LineBytes - 1, '.') + "\n");

        static void Fill(byte[] block, byte[] line)
        {
            for (int at = 0; at < block.Length; at += line.Length)
                Buffer.BlockCopy(line, 0, block, at, line.Length);
        }

        static void GiveBack()
        {
            GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
            GCCollectionMode mode = Environment.Version.Major >= 7 ? Aggressive : GCCollectionMode.Forced;
            GC.Collect(GC.MaxGeneration, mode, blocking: true, compacting: true);
        }
    }
}
