using System.Collections.Generic;

namespace Hoard
{
    sealed class Item { public Part Part; }

    sealed class Part { }

    sealed class Link { public Link Next; }

    /// <summary>Heaps of millions of objects, wide or deep.</summary>
    static class Masses
    {
        const int ItemsPerShelf = 500;

        static readonly List<Item[]> Shelves = new List<Item[]>();
        static readonly List<Link> Chains = new List<Link>();
        static readonly Dictionary<long, Item> ItemsByKey = new Dictionary<long, Item>();
        static readonly LinkedList<int> Ring = new LinkedList<int>();
        static Link ChainHead;

        /// <summary>Half of the objects are Items, in arrays; the others are their Parts.</summary>
        public static void AddBulk(int count)
        {
            for (int i = 0; i < count / 2; i++)
            {
                if (i % ItemsPerShelf == 0) Shelves.Add(new Item[ItemsPerShelf]);
                Shelves[Shelves.Count - 1][i % ItemsPerShelf] = new Item { Part = new Part() };
            }
        }

        public static void ExtendChain(int count)
        {
            for (int i = 0; i < count; i++) ChainHead = new Link { Next = ChainHead };
        }

        /// <summary>Each node has three references, so the graph is nothing like a tree.</summary>
        public static void ExtendRing(int count)
        {
            for (int i = 0; i < count; i++) Ring.AddLast(i);
        }

        /// <summary>Linked lists of 1,000.</summary>
        public static void AddChains(int count)
        {
            for (int i = 0; i < count; i++)
            {
                if (i % 1000 == 0) Chains.Add(null);
                Chains[Chains.Count - 1] = new Link { Next = Chains[Chains.Count - 1] };
            }
        }

        public static void FillDictionary(int count)
        {
            for (int i = 0; i < count / 2; i++) ItemsByKey.Add(ItemsByKey.Count, new Item { Part = new Part() });
        }

        /// <summary>As in a cache that has been in use, the order of the entries is not that of the objects.</summary>
        public static void FillShuffledDictionary(int count)
        {
            var items = new Item[count / 2];
            for (int i = 0; i < items.Length; i++) items[i] = new Item { Part = new Part() };
            for (long i = 0; i < items.Length; i++) ItemsByKey.Add(ItemsByKey.Count, items[i * 15_485_863 % items.Length]);
        }
    }
}
