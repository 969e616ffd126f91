using System.Diagnostics.Tracing;

namespace Busy
{
    /// <summary>A provider of our own, with an event for each part of a --providers entry to select.</summary>
    [EventSource(Name = "Test-Busy")]
    sealed class Witness : EventSource
    {
        public static readonly Witness Log = new();

        public static class Keywords
        {
            public const EventKeywords Doors = (EventKeywords)0x1;
            public const EventKeywords Windows = (EventKeywords)0x2;
        }

        /// <summary>The argument `number` of the latest session.</summary>
        public volatile string Number;

        [Event(1, Keywords = Keywords.Doors, Level = EventLevel.Informational)]
        public void Knock() => WriteEvent(1);

        [Event(2, Keywords = Keywords.Doors, Level = EventLevel.Verbose)]
        public void Creak() => WriteEvent(2);

        [Event(3, Keywords = Keywords.Windows, Level = EventLevel.Informational)]
        public void Rattle() => WriteEvent(3);

        [NonEvent]
        public void WriteEach(int times)
        {
            for (int i = 0; i < times; i++)
            {
                Knock();
                Creak();
                Rattle();
            }
        }

        protected override void OnEventCommand(EventCommandEventArgs command)
        {
            if (command.Arguments != null && command.Arguments.TryGetValue("number", out string number))
                Number = number;
        }
    }
}
