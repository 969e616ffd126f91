using System;
using System.Collections.Generic;

namespace Hoard
{
    sealed class Statement { public readonly Plan Plan = new Plan(); }

    sealed class Plan { public readonly byte[] Code = new byte[1000]; }

    sealed class StatementCache
    {
        public readonly Dictionary<int, Statement> ById = new Dictionary<int, Statement>();
    }

    sealed class Pool { public readonly StatementCache Cache = new StatementCache(); }

    sealed class Driver { public readonly Pool Pool = new Pool(); }

    sealed class Session { public readonly byte[] State = new byte[500]; }

    sealed class Listener
    {
        readonly byte[] buffer = new byte[500];

        public void OnChange(object sender, EventArgs change) => buffer[0]++;
    }

    sealed class Subscriber
    {
        readonly byte[] buffer = new byte[500];

        public void OnTick() => buffer[0]++;
    }

    sealed class Ticker
    {
        public event Action Ticked;

        public void Tick() => Ticked?.Invoke();
    }

    /// <summary>The leaks that real services have.</summary>
    static class Leaks
    {
        static readonly Driver SharedDriver = new Driver();
        static readonly Ticker SharedTicker = new Ticker();

        static List<Session> OpenedSessions { get; } = new List<Session>();

        static event EventHandler SettingsChanged;

        public static void FillCache(int count)
        {
            Dictionary<int, Statement> byId = SharedDriver.Pool.Cache.ById;
            for (int i = 0; i < count; i++) byId.Add(byId.Count, new Statement());
        }

        public static void OpenSessions(int count)
        {
            for (int i = 0; i < count; i++) OpenedSessions.Add(new Session());
        }

        public static void SubscribeToStaticEvent(int count)
        {
            for (int i = 0; i < count; i++) SettingsChanged += new Listener().OnChange;
            SettingsChanged?.Invoke(null, EventArgs.Empty);
        }

        public static void SubscribeToInstanceEvent(int count)
        {
            for (int i = 0; i < count; i++) SharedTicker.Ticked += new Subscriber().OnTick;
            SharedTicker.Tick();
        }
    }
}
