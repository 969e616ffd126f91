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
    }
}
