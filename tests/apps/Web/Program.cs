using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Net.Http;
using System.Runtime.InteropServices;
using System.Threading;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Caching.Memory;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;

// An ASP.NET Core app on loopback. `get N` has it send itself N requests, and `leak N` as many
// that each leave something in a singleton, in the memory cache and in the root scope. `signals`
// tells how many of signal 40, which the kernel queues, it has got.
var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.Services.AddSingleton<CartStore>().AddTransient<Lease>().AddMemoryCache();
var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");
app.MapGet("/orders/{id}", (int id) => $"order {id}");
app.MapGet("/carts/{id}", (int id, CartStore store, IMemoryCache cache) =>
{
    store.Open(id);
    cache.Set(id, new Quote());
    app.Services.GetRequiredService<Lease>();
    return "ok";
});
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
// A connection for each request, so that the counters of connections move too.
client.DefaultRequestHeaders.ConnectionClose = true;
client.BaseAddress = new Uri(app.Urls.Single());
int signals = 0;
using var counting = PosixSignalRegistration.Create((PosixSignal)40, signal =>
{
    signal.Cancel = true;
    Interlocked.Increment(ref signals);
});
Console.WriteLine($"ready pid={Environment.ProcessId} runtime={Environment.Version}");
while (Console.ReadLine() is string line)
{
    if (line == "signals")
    {
        Console.WriteLine(Volatile.Read(ref signals));
        continue;
    }
    int count = int.Parse(line.Split(' ')[1]);
    for (int i = 0; i < count; i++)
        await client.GetStringAsync(line.StartsWith("leak") ? $"/carts/{i}" : $"/orders/{i}");
    Console.WriteLine("ok");
}

sealed class Cart { public readonly byte[] Lines = new byte[4000]; }

sealed class Quote { public readonly byte[] Prices = new byte[2000]; }

sealed class Lease : IDisposable
{
    public readonly byte[] Terms = new byte[1000];

    public void Dispose() { }
}

sealed class CartStore
{
    readonly ConcurrentDictionary<int, Cart> _carts = new();

    public void Open(int id) => _carts[id] = new Cart();
}
