using System.Globalization;
using System.Text;

namespace Clinic;

// A shop that sends itself requests and has one ailment, or only seems to.
//   Clinic --list   NAME, verdict and a POSIX regex for the field or method at fault, with tabs
//   Clinic NAME     runs until stdin closes, and answers each line with ANSWERED FAILED SLOWEST_MS
static class Program
{
    static int Main(string[] args)
    {
        if (args is ["--list"])
        {
            foreach (var listed in Ailments.All.Where(a => a.Listed))
                Console.WriteLine($"{listed.Name}\t{listed.Verdict}\t{listed.Culprit}");
            return 0;
        }
        if (args is not [var name] || Ailments.All.FirstOrDefault(a => a.Name == name) is not { } ailment)
        {
            Console.Error.WriteLine("usage: Clinic --list | NAME");
            return 2;
        }

        var app = Build(ailment.Service);
        Action<Order> feature = null;
        app.MapGet("/orders/{id}", context => Checkout(context, feature));
        app.MapGet("/status", () => new { Allocated = GC.GetTotalAllocatedBytes() });
        app.Start();

        var load = new Load(new Uri(app.Urls.Single()).Port);
        load.Prime();
        feature = ailment.Prepare(app.Services);
        Console.WriteLine($"ready pid={Environment.ProcessId} runtime={Environment.Version}");
        load.Start();

        // The main thread never awaits, so it answers whatever state the pool is in.
        while (Console.ReadLine() != null)
            Console.WriteLine(load.Figures());

        // A graceful stop would wait for requests that may never end.
        app.Lifetime.StopApplication();
        Environment.Exit(0);
        return 0;
    }

    static WebApplication Build(Type service)
    {
        var builder = WebApplication.CreateSlimBuilder(new WebApplicationOptions
        {
            ContentRootPath = AppContext.BaseDirectory,
            Args = ["--hostBuilder:reloadConfigOnChange=false"],
        });
        builder.Logging.ClearProviders().SetMinimumLevel(LogLevel.Error)
            .AddConsole(console => console.LogToStandardErrorThreshold = LogLevel.Trace);
        // Closing idle connections would put a ceiling on a leak of them.
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.Limits.KeepAliveTimeout = TimeSpan.FromDays(7));
        builder.Services.AddSingleton<IHostLifetime, PlainLifetime>().AddMemoryCache()
            .AddSingleton<Sales.PriceFeed>().AddTransient<Sales.UnitOfWork>().AddSingleton(service);
        var app = builder.Build();
        app.Urls.Add("http://127.0.0.1:0");
        return app;
    }

    static Task Checkout(HttpContext context, Action<Order> feature)
    {
        var order = Order.Receive(int.Parse((string)context.Request.RouteValues["id"], CultureInfo.InvariantCulture));
        string receipt = order.Receipt();
        feature?.Invoke(order);
        byte[] body = Encoding.UTF8.GetBytes(receipt);
        context.Response.ContentLength = body.Length;
        return context.Response.Body.WriteAsync(body, 0, body.Length);
    }
}

// The default lifetime catches SIGTERM and SIGINT, which would then not end the process.
sealed class PlainLifetime : IHostLifetime
{
    public Task WaitForStartAsync(CancellationToken token) => Task.CompletedTask;

    public Task StopAsync(CancellationToken token) => Task.CompletedTask;
}
