using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Stuck
{
    /// <summary>Async methods that wait: 40, 3 and 2 in three chains, and 7 that have finished.</summary>
    static class Requests
    {
        static readonly List<object> Kept = new List<object>();
        static readonly SemaphoreSlim Pool = new SemaphoreSlim(0);

        public static void Start()
        {
            for (int i = 0; i < 40; i++) Kept.Add(HandleAsync());
            for (int i = 0; i < 3; i++) Kept.Add(PollAsync());
            for (int i = 0; i < 2; i++) Kept.Add(ReadAsync());
            for (int i = 0; i < 7; i++)
            {
                Task finished = FinishAsync();
                finished.Wait();
                Kept.Add(finished);
            }
        }

        static async Task HandleAsync() => await QueryAsync<string>().ConfigureAwait(false);

        static async ValueTask<T> QueryAsync<T>()
        {
            await ConnectAsync();
            return default;
        }

        static async Task ConnectAsync() => await Pool.WaitAsync();

        static async Task PollAsync() => await Task.WhenAll(PauseAsync());

        static async Task PauseAsync() => await Task.Delay(Timeout.Infinite);

        static async Task ReadAsync()
        {
            await foreach (int item in FeedAsync()) { }
        }

        static async IAsyncEnumerable<int> FeedAsync()
        {
            await TakeAsync();
            yield return 1;
        }

        static async Task TakeAsync() => await Pool.WaitAsync();

        static async Task FinishAsync() => await Task.Yield();
    }
}
