using System.Collections.Concurrent;
using System.IO.Compression;
using System.IO.MemoryMappedFiles;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text;
using System.Xml.Serialization;
using Microsoft.AspNetCore.Hosting.Server;
using Microsoft.AspNetCore.Hosting.Server.Features;

// Leaks of native memory, assemblies, threads, descriptors and mappings.
namespace Clinic.Platform;

static class Scratch
{
    // Unlinked at once, so that even a killed process leaves no files.
    public static FileStream Create(string kind)
    {
        string path = Path.Combine(Path.GetTempPath(), $"{kind}-{Guid.NewGuid():N}.tmp");
        var file = new FileStream(path, FileMode.CreateNew, FileAccess.ReadWrite, FileShare.Delete, bufferSize: 0);
        File.Delete(path);
        return file;
    }
}

sealed class LabelEncoder
{
    int _checksum;

    // The buffer is never freed.
    public void Encode(Order order)
    {
        char[] text = order.Document.ToCharArray();
        IntPtr buffer = Marshal.AllocHGlobal(text.Length * sizeof(char));
        Marshal.Copy(text, 0, buffer, text.Length);
        _checksum ^= Marshal.ReadInt32(buffer);
    }
}

sealed class OrderArchive
{
    readonly List<GZipStream> _segments = new();

    // Each stream that is not disposed keeps about 260 kB of zlib's state.
    public void Append(Order order)
    {
        if (order.Id % 30 != 1)
            return;
        var segment = new GZipStream(new MemoryStream(), CompressionLevel.Optimal);
        segment.Write(Encoding.UTF8.GetBytes(order.Document));
        segment.Flush();
        lock (_segments)
            _segments.Add(segment);
    }
}

public sealed class Declaration
{
    public int Number;
    public string Consignee;
}

sealed class CustomsExporter
{
    // This constructor does not cache, so each call generates an assembly.
    public void Declare(Order order)
    {
        if (order.Id % 40 != 1)
            return;
        var serializer = new XmlSerializer(typeof(Declaration), new XmlRootAttribute("customs"));
        serializer.Serialize(new StringWriter(), new Declaration { Number = order.Id, Consignee = order.Customer });
    }
}

public static class DiscountRule
{
    public static int Percent(int lines) => Math.Min(lines / 10, 15);
}

sealed class RuleHost
{
    // The service's own assembly stands in for a plug-in.
    readonly byte[] _image = File.ReadAllBytes(typeof(DiscountRule).Assembly.Location);
    readonly List<AssemblyLoadContext> _contexts = new();

    // Collectible, but kept and never unloaded.
    public void Evaluate(Order order)
    {
        if (order.Id % 40 != 1)
            return;
        var context = new AssemblyLoadContext($"rules-{order.Id}", isCollectible: true);
        var rule = context.LoadFromStream(new MemoryStream(_image)).GetType(typeof(DiscountRule).FullName);
        rule.GetMethod(nameof(DiscountRule.Percent)).Invoke(null, [order.Lines.Length]);
        lock (_contexts)
            _contexts.Add(context);
    }
}

sealed class ShipmentFollower
{
    int _updates;

    // Nothing calls CompleteAdding, so the thread waits for ever.
    public void Follow(Order order)
    {
        if (order.Id % 25 != 1)
            return;
        var updates = new BlockingCollection<string> { $"order {order.Id} packed" };
        new Thread(Pump) { IsBackground = true }.Start(updates);
    }

    void Pump(object updates)
    {
        foreach (string update in ((BlockingCollection<string>)updates).GetConsumingEnumerable())
            Interlocked.Increment(ref _updates);
    }
}

sealed class WebhookSender(IServer server, ILogger<WebhookSender> log)
{
    readonly Uri _target = new(server.Features.Get<IServerAddressesFeature>().Addresses.Single() + "/status");
    readonly List<HttpClient> _clients = new();

    // Each client costs two descriptors, as both ends of its connection are in this process.
    public void Notify(Order order)
    {
        if (order.Id % 30 != 1)
            return;
        // With the default idle timeout the count would level off after a minute.
        var client = new HttpClient(new SocketsHttpHandler
        {
            UseProxy = false,
            PooledConnectionIdleTimeout = Timeout.InfiniteTimeSpan,
        });
        lock (_clients)
            _clients.Add(client);
        _ = SendAsync(client);
    }

    async Task SendAsync(HttpClient client)
    {
        try
        {
            await client.GetStringAsync(_target);
        }
        catch (Exception e) when (e is HttpRequestException or TaskCanceledException)
        {
            log.LogError(e, "The webhook failed");
        }
    }
}

sealed class UploadStore
{
    readonly ConcurrentDictionary<int, FileStream> _staged = new();

    // Kept open for a commit that never comes.
    public void Stage(Order order)
    {
        if (order.Id % 20 != 1)
            return;
        var file = Scratch.Create("upload");
        file.Write(Encoding.UTF8.GetBytes(order.Customer));
        _staged[order.Id] = file;
    }
}

sealed class PostcodeIndex
{
    const int Size = 128 * 1024;
    readonly MemoryMappedFile _file;
    readonly List<MemoryMappedViewAccessor> _views = new();
    int _matches;

    public PostcodeIndex()
    {
        var data = Scratch.Create("postcodes");
        data.Write(new byte[Size]);
        _file = MemoryMappedFile.CreateFromFile(data, null, 0, MemoryMappedFileAccess.Read, HandleInheritability.None, false);
    }

    // A new view for each search, and none is disposed.
    public void Locate(Order order)
    {
        if (order.Id % 20 != 1)
            return;
        var view = _file.CreateViewAccessor(0, Size, MemoryMappedFileAccess.Read);
        for (int at = 0; at < Size; at += 4096)
            if (view.ReadInt32(at) == order.Id)
                Interlocked.Increment(ref _matches);
        lock (_views)
            _views.Add(view);
    }
}
