#include "analysis/investigation/crowds.h"

#include "base/memory.h"
#include "support/expect.h"

#define POOL "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart"
#define SLEEP "System.Threading.Thread.Sleep"

static void add_threads(stack_summary *stacks, size_t count, const char *const *names) {
    uint32_t frames[4];
    size_t depth = 0;
    for (; names[depth]; depth++)
        frames[depth] = stacks_add_frame(stacks, names[depth], false);
    while (count--)
        *(stack_thread *)ARRAY_PUSH(&stacks->threads) = (stack_thread){
            .stack = stacks_add_stack(stacks, frames, depth), .awaited_lock = STACKS_NONE};
}
#define ADD(stacks, count, ...) add_threads(stacks, count, (const char *[]){__VA_ARGS__, NULL})

static stack_summary *service_with(size_t leaked) {
    stack_summary *stacks = stack_summary_new("dump");
    stacks->has_objects = true;
    ADD(stacks, 20, SLEEP, "Shop.Worker.Run");
    ADD(stacks, leaked, SLEEP, "Shop.Follower.Pump");
    ADD(stacks, 30, "System.Threading.LowLevelLifoSemaphore.Wait", POOL);
    ADD(stacks, 3, "Shop.Prices.Sum", "Shop.Api.Get", POOL);
    ADD(stacks, 2, "Shop.Prices.Sum", "Shop.Api.Post", POOL);
    stack_summary_finish(stacks);
    return stacks;
}

Test(crowds, the_one_that_grew_is_blamed_and_busy_or_idle_threads_are_not_blocked) {
    stack_summary *earlier = service_with(2);
    stack_summary *later = service_with(12);
    crowd grown = crowd_that_grew(later, earlier);
    expect_text(stacks_frame_at(later, grown.stack, 1).name, "Shop.Follower.Pump");
    cr_expect(grown.count == 12 && grown.waits && !grown.is_of_pool);
    crowd busy = crowd_of_pool(later);
    cr_expect(busy.count == 5 && !busy.waits);
    cr_expect(!crowd_that_grew(later, later).count);
    stack_summary_free(earlier);
    stack_summary_free(later);
}
