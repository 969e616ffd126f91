using System.Collections.Concurrent;

// Requests that wait: for the pool, or for each other.
namespace Clinic.Billing;

sealed class PaymentGateway
{
    readonly BlockingCollection<(long Due, TaskCompletionSource<bool> Reply)> _sent = new();
    readonly int _latencyMs;
    int _approved;

    // A pool with no ceiling would grow until the starvation ended. This one serves 16 requests a second.
    public PaymentGateway()
    {
        int threads = Math.Max(48, Environment.ProcessorCount);
        if (!ThreadPool.SetMaxThreads(threads, threads))
            throw new InvalidOperationException("cannot limit the thread pool");
        _latencyMs = threads * 1000 / 16;
        new Thread(ReadReplies) { Name = "Gateway", IsBackground = true }.Start();
    }

    public void Charge(Order order)
    {
        if (AuthorizeAsync(order).Result)
            Interlocked.Increment(ref _approved);
    }

    async Task<bool> AuthorizeAsync(Order order)
    {
        var reply = new TaskCompletionSource<bool>();
        _sent.Add((Environment.TickCount64 + _latencyMs, reply));
        return await reply.Task && order.Lines.Length > 0;
    }

    // Replies come on the driver's own thread, so the service is slow but never stops altogether.
    void ReadReplies()
    {
        foreach (var (due, reply) in _sent.GetConsumingEnumerable())
        {
            Thread.Sleep((int)Math.Max(0, due - Environment.TickCount64));
            reply.SetResult(true);
        }
    }
}

sealed class Ledger
{
    readonly object _accounts = new(), _journal = new();
    decimal _balance, _booked;

    public void Book(Order order)
    {
        if (order.Id == 10)
            new Thread(Reconcile) { Name = "Reconcile", IsBackground = true }.Start();
        decimal total = order.Lines.Sum(line => line.Quantity * line.Price);
        lock (_accounts)
        {
            _balance += total;
            lock (_journal)
                _booked += total;
        }
    }

    void Reconcile()
    {
        while (true)
        {
            lock (_journal)
            {
                // Long enough for a request to take the other lock.
                Thread.Sleep(300);
                lock (_accounts)
                    _balance = _booked;
            }
            Thread.Sleep(1000);
        }
    }
}
