using System;
using System.Linq;
using System.Net.Http;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;

// An ASP.NET Core app on loopback. `get N` has it send itself N requests.
var builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");
app.MapGet("/orders/{id}", (int id) => $"order {id}");
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
// A connection for each request, so that the counters of connections move too.
client.DefaultRequestHeaders.ConnectionClose = true;
client.BaseAddress = new Uri(app.Urls.Single());
Console.WriteLine($"ready pid={Environment.ProcessId} runtime={Environment.Version}");
while (Console.ReadLine() is string line)
{
    int count = int.Parse(line.Split(' ')[1]);
    for (int i = 0; i < count; i++)
        await client.GetStringAsync($"/orders/{i}");
    Console.WriteLine("ok");
}
