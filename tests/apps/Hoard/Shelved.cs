using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.Threading.Channels;

namespace Hoard
{
    /// <summary>An item that only a collection of the kind T holds.</summary>
    sealed class In<T> { }

    /// <summary>One collection of each kind, with items of a type of its own.</summary>
    static class Shelved
    {
        static readonly ConcurrentDictionary<int, In<byte>> Concurrent = new ConcurrentDictionary<int, In<byte>>();
        static readonly ConcurrentQueue<In<sbyte>> Segments = new ConcurrentQueue<In<sbyte>>();
        static readonly ConcurrentBag<In<short>> Bag = new ConcurrentBag<In<short>>();
        static readonly Queue<In<ushort>> Queue = new Queue<In<ushort>>();
        static readonly HashSet<In<int>> Set = new HashSet<In<int>>();
        static readonly SortedDictionary<int, In<uint>> Sorted = new SortedDictionary<int, In<uint>>();
        static readonly Hashtable Table = new Hashtable();
        static readonly ObservableCollection<In<ulong>> Observable = new ObservableCollection<In<ulong>>();
        static readonly Channel<In<float>> Pipe = Channel.CreateUnbounded<In<float>>();
        static readonly BlockingCollection<In<double>> Blocking = new BlockingCollection<In<double>>();
        static ImmutableList<In<char>> Immutable = ImmutableList<In<char>>.Empty;

        public static void Fill(int count)
        {
            for (int i = 0; i < count; i++)
            {
                Concurrent[i] = new In<byte>();
                Segments.Enqueue(new In<sbyte>());
                Bag.Add(new In<short>());
                Queue.Enqueue(new In<ushort>());
                Set.Add(new In<int>());
                Sorted[i] = new In<uint>();
                Table[i] = new In<long>();
                Observable.Add(new In<ulong>());
                Pipe.Writer.TryWrite(new In<float>());
                Blocking.Add(new In<double>());
                Immutable = Immutable.Add(new In<char>());
            }
        }
    }
}
