using System.Text.RegularExpressions;
using Clinic.Backoffice;
using Clinic.Billing;
using Clinic.Platform;
using Clinic.Sales;

namespace Clinic;

// Prepare ages the service and returns its part of each request.
sealed record Ailment(string Name, string Verdict, string Culprit, Type Service,
    Func<IServiceProvider, Action<Order>> Prepare, bool Listed = true);

static class Ailments
{
    const string Managed = "managed-leak", Native = "native-leak", Assemblies = "assembly-leak",
        Threads = "thread-leak", Handles = "handle-leak", Mappings = "mapping-leak";

    public static readonly Ailment[] All =
    [
        Ill<ProductCatalog>("cache", Managed, s => s.Describe, "ProductCatalog._cache", "Describe"),
        Ill<ProductCatalog>("cache-old", Managed, s => Aged(s.Describe, 52_000), "ProductCatalog._cache", "Describe"),
        Ill<StockChecker>("linked-tokens", Managed, s => s.Reserve, "StockChecker._shutdown", "Reserve"),
        Ill<RouteHistory>("duplicate-strings", Managed, s => s.Record, "RouteHistory._routes", "Record"),
        Ill<BasketPresenter>("event-handlers", Managed, s => s.Show, "PriceFeed.Changed", "Show"),
        Ill<VisitTracker>("timers", Managed, s => s.Begin, null, "Begin"),
        Ill<InvoiceRunner>("root-disposables", Managed, s => s.Issue, "InvoiceRunner._services", "Issue"),
        Ill<MailOutbox>("channel", Managed, s => s.Post, "MailOutbox._pending", "Post"),
        Ill<Correlator>("request-map-old", Managed, s => Aged(s.Enter, 60_000), "Correlator.Active", "Enter"),
        Ill<QueryProfiler>("thread-local", Managed, s => s.Note, "QueryProfiler._samples", "Note"),
        new("finalizer", Managed, @"Clinic\.Sales\.PrintJob\.Finalize", typeof(PrintSpooler), services =>
        {
            var spooler = services.GetRequiredService<PrintSpooler>();
            Aged(spooler.Print, 10);
            // The first collection could be minutes away, and until then nothing is blocked.
            GC.Collect();
            return spooler.Print;
        }),

        Ill<LabelEncoder>("hglobal", Native, s => s.Encode, null, "Encode"),
        Ill<OrderArchive>("compression", Native, s => s.Append, "OrderArchive._segments", "Append"),
        Ill<CustomsExporter>("xml-serializer", Assemblies, s => s.Declare, null, "Declare"),
        Ill<RuleHost>("load-contexts", Assemblies, s => s.Evaluate, "RuleHost._contexts", "Evaluate"),
        Ill<ShipmentFollower>("threads", Threads, s => s.Follow, null, "Follow", "Pump"),
        Ill<WebhookSender>("http-clients", Handles, s => s.Notify, "WebhookSender._clients", "Notify"),
        Ill<UploadStore>("open-files", Handles, s => s.Stage, "UploadStore._staged", "Stage"),
        Ill<PostcodeIndex>("mapped-views", Mappings, s => s.Locate, "PostcodeIndex._views", "Locate"),
        Ill<PaymentGateway>("sync-over-async", "starvation", s => s.Charge, null, "Charge"),
        Ill<Ledger>("lock-order", "deadlock", s => s.Book, null, "Book", "Reconcile"),

        Healthy<PageCache>("bounded-cache", s => Aged(s.Render, PageCache.Capacity)),
        Healthy<Recommender>("filling-cache", s => s.Suggest),
        Healthy<TariffBook>("warm-up", s => s.Rate),
        Healthy<CustomerDirectory>("large-heap", s => s.Find),
        Healthy<ChartRenderer>("saw-tooth", s => s.Draw),
        Healthy<BatchUploader>("queue", s => s.Add),
        Healthy<ImportScheduler>("worker-waves", s => s.Submit),

        Ill<RoadAtlas>("huge", Managed, s => s.Plan, "RoadAtlas.Trips", "Plan") with { Listed = false },
    ];

    // `part` gives a delegate straight to the method, so that no caller can inline it and no frame
    // of this table is on a request's stack.
    static Ailment Ill<T>(string name, string verdict, Func<T, Action<Order>> part, string field, params string[] methods)
    {
        var culprits = methods.Select(method => $"{typeof(T).FullName}.{method}").Prepend(field).OfType<string>();
        return new(name, verdict, string.Join('|', culprits.Select(Regex.Escape)), typeof(T),
            services => part(services.GetRequiredService<T>()));
    }

    static Ailment Healthy<T>(string name, Func<T, Action<Order>> part) =>
        Ill(name, "steady", part, null) with { Culprit = "-" };

    // Past orders have negative ids, so that they never meet live ones.
    static Action<Order> Aged(Action<Order> part, int orders)
    {
        var order = Order.Receive(0);
        for (int id = -orders; id < 0; id++)
            part(order with { Id = id });
        return part;
    }
}
