using System.Collections.Concurrent;
using System.Text;
using System.Threading.Channels;
using Microsoft.Extensions.Caching.Memory;

// Leaks on the managed heap, of 50 to 250 kB/s.
namespace Clinic.Sales;

sealed record ProductPage(string Summary, byte[] Body);

sealed class ProductCatalog(IMemoryCache cache)
{
    readonly IMemoryCache _cache = cache;

    // The key never repeats, and the entry has no size and no expiry.
    public void Describe(Order order)
    {
        string key = $"page:{order.Customer}:{order.Id}";
        if (!_cache.TryGetValue(key, out _))
            _cache.Set(key, new ProductPage(order.Document[..500], Encoding.UTF8.GetBytes(order.Document)));
    }
}

sealed class StockChecker
{
    readonly CancellationTokenSource _shutdown = new();
    int _reserved;

    // A linked source stays registered with its parent until it is disposed.
    public void Reserve(Order order)
    {
        foreach (var line in order.Lines)
        {
            var attempt = CancellationTokenSource.CreateLinkedTokenSource(_shutdown.Token);
            attempt.Token.ThrowIfCancellationRequested();
            Interlocked.Add(ref _reserved, line.Quantity);
        }
    }
}

sealed class RouteHistory
{
    readonly List<string> _routes = new();

    // There are only five different values.
    public void Record(Order order)
    {
        lock (_routes)
            foreach (var line in order.Lines)
                _routes.Add($"carrier=parcel-express;service=next-day;origin={line.Warehouse};customs=not-required");
    }
}

sealed class PriceFeed
{
    public event Action<string> Changed;

    public void Publish(string sku) => Changed?.Invoke(sku);
}

sealed class BasketView(OrderLine[] lines)
{
    public bool Stale;

    public void OnPriceChanged(string sku) => Stale |= lines[0].Sku == sku;
}

sealed class BasketPresenter(PriceFeed feed)
{
    // The feed outlives every view, and no view unsubscribes.
    public void Show(Order order)
    {
        feed.Changed += new BasketView(order.Lines).OnPriceChanged;
        if (order.Id % 1200 == 0)
            feed.Publish(order.Lines[0].Sku);
    }
}

sealed class Visit(byte[] state)
{
    public readonly byte[] State = state;
    public Timer Heartbeat;
    public DateTime LastSeen;

    public void Touch(object unused) => LastSeen = DateTime.UtcNow;
}

sealed class VisitTracker
{
    // The timer queue holds the visit and the visit holds its timer, so neither is ever finalized.
    public void Begin(Order order)
    {
        var visit = new Visit(Encoding.UTF8.GetBytes(order.Document));
        visit.Heartbeat = new Timer(visit.Touch, null, TimeSpan.FromMinutes(20), TimeSpan.FromMinutes(20));
    }
}

sealed class UnitOfWork : IDisposable
{
    public readonly List<string> Changes = new();

    public void Dispose() => Changes.Clear();
}

sealed class InvoiceRunner(IServiceProvider services)
{
    readonly IServiceProvider _services = services;

    // A singleton is given the root provider, which keeps each disposable it makes until shutdown.
    public void Issue(Order order) =>
        _services.GetRequiredService<UnitOfWork>().Changes.Add($"insert invoice {order.Id} {order.Document}");
}

sealed record Mail(string To, string Body);

sealed class MailOutbox
{
    readonly Channel<Mail> _pending = Channel.CreateUnbounded<Mail>();

    public MailOutbox() => _ = DeliverAsync();

    public void Post(Order order) =>
        _pending.Writer.TryWrite(new Mail(order.Customer, $"Thank you for your order.\n{order.Document}"));

    // Four a second, of the twenty that arrive.
    async Task DeliverAsync()
    {
        await foreach (var mail in _pending.Reader.ReadAllAsync())
            await Task.Delay(250);
    }
}

sealed record RequestScope(DateTime Started, Dictionary<string, string> Tags, byte[] Body);

sealed class Correlator
{
    static readonly ConcurrentDictionary<string, RequestScope> Active = new();

    public void Enter(Order order)
    {
        string id = $"req-{order.Id:x8}";
        var tags = new Dictionary<string, string> { ["customer"] = order.Customer, ["path"] = $"/orders/{order.Id}" };
        Active[id] = new RequestScope(DateTime.UtcNow, tags, Encoding.UTF8.GetBytes(order.Document));
        // The key differs in case, so nothing is removed.
        Active.TryRemove(id.ToUpperInvariant(), out _);
    }
}

sealed record QuerySample(long Ticks, string Text);

sealed class QueryProfiler
{
    readonly ThreadLocal<List<QuerySample>> _samples = new(() => new(), trackAllValues: true);

    // Meant to last one request, but the pool's threads live on and tracked values outlive them.
    public void Note(Order order)
    {
        foreach (var line in order.Lines)
            _samples.Value.Add(new QuerySample(Environment.TickCount64,
                $"select quantity from stock where sku = '{line.Sku}' and depot = '{line.Warehouse}'"));
    }
}

sealed class PrintJob(PrintSpooler spooler, byte[] pages)
{
    ~PrintJob()
    {
        // The printer never comes online. Stopping ends the wait, as the runtime needs this thread to exit.
        WaitHandle.WaitAny([spooler.Online, spooler.Stopping]);
        spooler.Count(pages.Length);
    }
}

sealed class PrintSpooler(IHostApplicationLifetime lifetime)
{
    public readonly ManualResetEvent Online = new(false);
    public readonly WaitHandle Stopping = lifetime.ApplicationStopping.WaitHandle;
    long _printed;

    public void Print(Order order) => GC.KeepAlive(new PrintJob(this, Encoding.Unicode.GetBytes(order.Document)));

    public void Count(int bytes) => _printed += bytes;
}

// 96 bytes.
sealed class Junction(Junction previous, long id)
{
    public readonly Junction Previous = previous;
    public readonly long Id = id;
    public readonly decimal Latitude = id % 90, Longitude = id % 180, Height = id % 900, Toll = id % 7;
}

sealed record Trip(Junction Start, byte[] Manifest, string Directions);

// A small leak beside a gigabyte that never changes.
sealed class RoadAtlas
{
    static readonly List<Trip> Trips = new();
    readonly Junction[][] _tiles = new Junction[2000][];

    public RoadAtlas()
    {
        long id = 0;
        for (int t = 0; t < _tiles.Length; t++)
        {
            var tile = _tiles[t] = new Junction[5000];
            for (int i = 0; i < tile.Length; i++)
                tile[i] = new Junction(i % 10 == 0 ? null : tile[i - 1], id++);
        }
    }

    public void Plan(Order order)
    {
        var trip = new Trip(_tiles[order.Id % _tiles.Length][0], Encoding.UTF8.GetBytes(order.Document),
            $"Deliver {order.Document}");
        lock (Trips)
            Trips.Add(trip);
    }
}
