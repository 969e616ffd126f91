using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Text;

namespace Clinic;

// Twenty requests a second, whether or not the earlier ones were answered. It has its own thread
// and makes no asynchronous call, so a starved pool does not slow it.
sealed class Load(int port)
{
    const int IntervalMs = 50, KeptConnections = 4, MaxConnections = 400, MaxCatchUpMs = 200;

    sealed class Call(long due)
    {
        public readonly long Due = due;
        // Null until the head of the answer is whole.
        public int? BodyLeft;
        public string Head = "";
    }

    readonly Stopwatch _clock = Stopwatch.StartNew();
    readonly Queue<Socket> _idle = new();
    readonly Dictionary<Socket, Call> _waiting = new();
    readonly List<Socket> _readable = new();
    readonly byte[] _buffer = new byte[8192];
    long _answered, _failed, _slowest;

    public string Figures() =>
        $"{Volatile.Read(ref _answered)} {Volatile.Read(ref _failed)} {Volatile.Read(ref _slowest)}";

    // One request that is not counted, so that compiling the pipeline is not the slowest answer.
    public void Prime()
    {
        for (int i = 0; i < KeptConnections; i++)
            _idle.Enqueue(Connect());
        Send(0, _clock.ElapsedMilliseconds);
        while (_waiting.Count > 0)
            Collect(IntervalMs);
        if (_answered != 1)
            throw new InvalidOperationException("the first request failed");
        _answered = _slowest = 0;
    }

    public void Start() => new Thread(Run) { Name = "Load", IsBackground = true }.Start();

    void Run()
    {
        long due = _clock.ElapsedMilliseconds;
        for (int id = 1; ; id++)
        {
            for (long left; (left = due - _clock.ElapsedMilliseconds) > 0;)
                Collect((int)left);
            // Timed from when it was due, so that a pause of the whole process shows.
            Send(id, due);
            due = Math.Max(due + IntervalMs, _clock.ElapsedMilliseconds - MaxCatchUpMs);
        }
    }

    Socket Connect()
    {
        var socket = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
        try
        {
            socket.Connect(IPAddress.Loopback, port);
            return socket;
        }
        catch (SocketException)
        {
            socket.Dispose();
            throw;
        }
    }

    void Send(int id, long due)
    {
        if (_waiting.Count == MaxConnections)
        {
            _failed++;
            return;
        }
        Socket socket = null;
        try
        {
            socket = _idle.Count > 0 ? _idle.Dequeue() : Connect();
            socket.Send(Encoding.ASCII.GetBytes($"GET /orders/{id} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"));
            _waiting.Add(socket, new Call(due));
        }
        catch (SocketException)
        {
            socket?.Dispose();
            _failed++;
        }
    }

    void Collect(int timeoutMs)
    {
        if (_waiting.Count == 0)
        {
            Thread.Sleep(timeoutMs);
            return;
        }
        _readable.Clear();
        _readable.AddRange(_waiting.Keys);
        Socket.Select(_readable, null, null, timeoutMs * 1000);
        // Requests still unanswered count too, or a hung service would look quick.
        long now = _clock.ElapsedMilliseconds;
        foreach (var call in _waiting.Values)
            _slowest = Math.Max(_slowest, now - call.Due);
        foreach (var socket in _readable)
            Read(socket, _waiting[socket]);
    }

    void Read(Socket socket, Call call)
    {
        int count = socket.Receive(_buffer, SocketFlags.None, out var error);
        if (error != SocketError.Success || count == 0)
        {
            Finish(socket, false);
            return;
        }
        if (call.BodyLeft != null)
            call.BodyLeft -= count;
        else
        {
            call.Head += Encoding.Latin1.GetString(_buffer, 0, count);
            int end = call.Head.IndexOf("\r\n\r\n", StringComparison.Ordinal);
            if (end < 0)
                return;
            const string Length = "Content-Length: ";
            int at = call.Head.IndexOf(Length, StringComparison.Ordinal);
            if (at < 0 || !call.Head.StartsWith("HTTP/1.1 200", StringComparison.Ordinal))
            {
                Finish(socket, false);
                return;
            }
            var digits = call.Head.AsSpan(at + Length.Length);
            call.BodyLeft = int.Parse(digits[..digits.IndexOf('\r')]) - (call.Head.Length - end - 4);
        }
        if (call.BodyLeft <= 0)
            Finish(socket, true);
    }

    void Finish(Socket socket, bool answered)
    {
        _waiting.Remove(socket);
        if (answered)
            _answered++;
        else
            _failed++;
        // Spare connections are closed, or each stall would leave descriptors behind.
        if (answered && _idle.Count < KeptConnections)
            _idle.Enqueue(socket);
        else
            socket.Dispose();
    }
}
