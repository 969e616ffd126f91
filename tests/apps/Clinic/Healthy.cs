using System.Collections.Concurrent;
using System.IO.Compression;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Channels;
using System.Xml.Linq;
using Microsoft.Extensions.Caching.Memory;

// Services that look ill for a while, or from outside, and are bounded.
namespace Clinic.Backoffice;

// Always full, at about 28 MB. It drops a twentieth of its entries every ten seconds.
sealed class PageCache
{
    public const int Capacity = 4000;
    readonly MemoryCache _pages = new(new MemoryCacheOptions { SizeLimit = Capacity });

    public void Render(Order order) =>
        _pages.Set($"page:{order.Id}", $"<pre>{order.Document}</pre>", new MemoryCacheEntryOptions { Size = 1 });
}

sealed record Suggestions(byte[] Scores, string Markup);

// Grows by 200 kB/s until all 500 segments have been seen, after 25 seconds.
sealed class Recommender(IMemoryCache cache)
{
    public void Suggest(Order order) => cache.GetOrCreate($"segment:{order.Id % 500}",
        _ => new Suggestions(Encoding.UTF8.GetBytes(order.Document), $"<ul>{order.Document}</ul>"));
}

sealed record Tariff(Regex Codes, Dictionary<int, string> Duties, byte[] Source);

// Memory, assemblies and compiled code all grow for 15 seconds, ever more slowly.
sealed class TariffBook
{
    const int Regions = 30;
    readonly ConcurrentDictionary<int, Tariff> _tariffs = new();
    int _dutiable;

    public void Rate(Order order)
    {
        if (_tariffs.GetOrAdd(order.Id / 10 % Regions, Read).Codes.IsMatch(order.Lines[0].Sku))
            Interlocked.Increment(ref _dutiable);
    }

    static Tariff Read(int region)
    {
        var duties = Enumerable.Range(0, 200 * (Regions - region))
            .ToDictionary(code => code, code => $"region {region}, heading {code}".PadRight(200));
        var source = new MemoryStream();
        if (region >= 5)
            using (var zip = new GZipStream(source, CompressionLevel.Fastest))
                new XElement("tariff", new XAttribute("region", region)).Save(zip);
        return new Tariff(new Regex($@"^SKU-\d*{region}$", RegexOptions.Compiled), duties, source.ToArray());
    }
}

sealed record Customer(string Name, string Address, byte[] Preferences);

// 300 MB, loaded once.
sealed class CustomerDirectory
{
    const int Count = 250_000;
    readonly Dictionary<int, Customer> _customers = new(Count);
    int _letters;

    public CustomerDirectory()
    {
        for (int id = 0; id < Count; id++)
        {
            var preferences = new byte[800];
            Array.Fill(preferences, (byte)id);
            _customers[id] = new Customer($"customer-{id}", $"{id} Mill Lane".PadRight(110), preferences);
        }
    }

    public void Find(Order order) => Interlocked.Add(ref _letters, _customers[order.Id % Count].Name.Length);
}

// 2 MB/s on the large object heap, which only a full collection takes back.
sealed class ChartRenderer
{
    int _checksum;

    public void Draw(Order order)
    {
        if (order.Id % 5 != 0)
            return;
        var pixels = new byte[400_000 + order.Id % 7 * 32_768];
        Array.Fill(pixels, (byte)order.Id);
        _checksum ^= pixels[order.Id % pixels.Length];
    }
}

// Fills for 15 seconds and drains in about two.
sealed class BatchUploader
{
    readonly Channel<string> _rows = Channel.CreateUnbounded<string>();

    public BatchUploader() => _ = UploadAsync();

    public void Add(Order order) => _rows.Writer.TryWrite($"{order.Id},{order.Customer},{order.Document}");

    async Task UploadAsync()
    {
        while (true)
        {
            await Task.Delay(TimeSpan.FromSeconds(15));
            for (int sent = 1; _rows.Reader.TryRead(out _); sent++)
                if (sent % 20 == 0)
                    await Task.Delay(100);
        }
    }
}

// Threads and descriptors climb by one a second, and all end together every 15 seconds.
sealed class ImportScheduler
{
    const int WaveMs = 15_000;
    readonly long _started = Environment.TickCount64;

    public void Submit(Order order)
    {
        if (order.Id % 20 == 1)
            new Thread(Import) { IsBackground = true }.Start(order.Customer);
    }

    void Import(object customer)
    {
        using var file = Platform.Scratch.Create("import");
        file.Write(Encoding.UTF8.GetBytes((string)customer));
        Thread.Sleep((int)(WaveMs - (Environment.TickCount64 - _started) % WaveMs));
    }
}
