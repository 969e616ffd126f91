using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Collections.Immutable;
using System.Collections.ObjectModel;
using System.Linq;

namespace Values
{
    class Registry : List<int>
    {
        public int _size = -1;
    }

    /// <summary>Each of these ends up with the numbers from 3 to 9, by way of removals where it can.</summary>
    static class Collections
    {
        public static int[] Array;
        public static List<int> List;
        public static Registry Derived;
        public static Queue<int> Queue;
        public static Stack<int> Stack;
        public static HashSet<int> HashSet;
        public static SortedSet<int> SortedSet;
        public static LinkedList<int> LinkedList;
        public static ConcurrentQueue<int> ConcurrentQueue, LongQueue;
        public static ImmutableArray<int> ImmutableArray;
        public static ReadOnlyCollection<int> ReadOnly;
        public static ArrayList ArrayList;
        public static Dictionary<string, int> Dictionary;
        public static ConcurrentDictionary<string, int> ConcurrentDictionary;
        public static SortedList<string, int> SortedList;
        public static SortedDictionary<string, int> SortedDictionary;
        public static Hashtable Hashtable;

        public static Dictionary<int, string> ByNumber, Unused;
        public static Dictionary<Point, Colour> ByPoint;
        public static Point[,] Grid;

        public static void Plant()
        {
            int[] all = Enumerable.Range(0, 10).ToArray();
            Array = all[3..];
            (List, Derived) = (new List<int>(100), new Registry());
            List.AddRange(Array);
            Derived.AddRange(Array);
            (Stack, ImmutableArray) = (new Stack<int>(Enumerable.Reverse(Array)), Array.ToImmutableArray());
            (ReadOnly, ArrayList) = (List.AsReadOnly(), new ArrayList(Array));
            (Queue, ConcurrentQueue) = (new Queue<int>(all[..8]), new ConcurrentQueue<int>(all));
            (HashSet, SortedSet, LinkedList) = (all.ToHashSet(), new SortedSet<int>(all), new LinkedList<int>(all));
            Dictionary = all.ToDictionary(number => $"k{number}");
            ConcurrentDictionary = new ConcurrentDictionary<string, int>(Dictionary);
            (SortedList, Hashtable) = (new SortedList<string, int>(Dictionary), new Hashtable(Dictionary));
            foreach (int number in all[..3])
            {
                Queue.Dequeue();
                ConcurrentQueue.TryDequeue(out _);
                HashSet.Remove(number);
                SortedSet.Remove(number);
                LinkedList.RemoveFirst();
                Dictionary.Remove($"k{number}");
                ConcurrentDictionary.TryRemove($"k{number}", out _);
                SortedList.Remove($"k{number}");
                Hashtable.Remove($"k{number}");
            }
            SortedDictionary = new SortedDictionary<string, int>(Dictionary);
            Queue.Enqueue(8);
            Queue.Enqueue(9);

            LongQueue = new ConcurrentQueue<int>();
            for (int i = 0; i < 1000; i++) LongQueue.Enqueue(i);
            for (int i = 0; i < 40; i++) LongQueue.TryDequeue(out _);
            (ByNumber, Unused) = (new Dictionary<int, string> { [17] = "seventeen", [0x20] = "more" }, new Dictionary<int, string>());
            ByPoint = new Dictionary<Point, Colour> { [new Point { X = 4, Y = 5 }] = Colour.Blue };
            Grid = new Point[2, 3];
            Grid[1, 2].Y = 6;
        }
    }

    /// <summary>Copies of strings, each kind held in its own way.</summary>
    class Texts
    {
        static Texts[] all;
        static readonly List<string> Listed = new List<string>();
        static readonly LinkedList<string> Linked = new LinkedList<string>();
        static readonly ConcurrentDictionary<int, List<string>> Nested = new ConcurrentDictionary<int, List<string>>();
        readonly Dictionary<string, int> headers = new Dictionary<string, int>();
        string status;

        static string Copy(char letter) => new string(letter, 100);

        public static void Plant()
        {
            all = Enumerable.Range(0, 900).Select(_ => new Texts { status = Copy('s') }).ToArray();
            foreach (Texts each in all[..800]) each.headers[Copy('k')] = each.status.Length;
            for (int i = 0; i < 700; i++) Linked.AddLast(Copy('n'));
            for (int i = 0; i < 600; i++) Nested[i] = new List<string> { Copy('d') };
            for (int i = 0; i < 400; i++) Listed.Add(Copy('l'));
            for (int i = 0; i < 100; i++) Linked.AddLast(Copy('l'));
            for (int i = 0; i < 2000; i++) GC.KeepAlive(Copy('g'));
        }
    }
}
