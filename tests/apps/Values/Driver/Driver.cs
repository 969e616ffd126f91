using System.Collections.Generic;
using System.Globalization;
using System.Threading;

namespace SqlDriver
{
    public static class Driver
    {
        static readonly List<Pool> OpenPools = new List<Pool>();
        public static int Opened;

        public static Pool Open(string name, PoolSettings settings)
        {
            var pool = new Pool(name, settings);
            OpenPools.Add(pool);
            Interlocked.Increment(ref Opened);
            return pool;
        }
    }

    public sealed class PoolSettings
    {
        int _timeout = 30;

        public int StatementCacheSize { get; set; } = 100;
        public int Timeout => _timeout;

        public void SetTimeout(int seconds) => _timeout = seconds;
        public void SetTimeout(string ignored) { }

        public static PoolSettings Parse(string text) =>
            new PoolSettings { StatementCacheSize = int.Parse(text, CultureInfo.InvariantCulture) };
    }

    public sealed class Pool
    {
        readonly string Name;
        readonly PoolSettings Settings;
        readonly Dictionary<string, Statement> Statements = new Dictionary<string, Statement>();

        internal Pool(string name, PoolSettings settings) => (Name, Settings) = (name, settings);

        public void Prepare(string sql)
        {
            if (Statements.Count < Settings.StatementCacheSize) Statements[sql] = new Statement(Name);
        }
    }

    sealed class Statement
    {
        public readonly string Database;
        public readonly byte[] Plan = new byte[2000];

        public Statement(string database) => Database = database.ToUpperInvariant();
    }

    public class Slot<T>
    {
        public T Held;
    }
}
