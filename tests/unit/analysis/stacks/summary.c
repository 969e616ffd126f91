#include "analysis/stacks/summary.h"

#include "base/memory.h"
#include "output/stacks_report.h"
#include "support/expect.h"
#include "support/seeded.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A name that starts with ? is a guess. Thread n has the id 100 + n. */
static stack_thread *add_thread(stack_summary *summary, const char *const *names) {
    uint32_t frames[16];
    size_t count = 0;
    for (; names[count]; count++)
        frames[count] =
            stacks_add_frame(summary, names[count] + (*names[count] == '?'), *names[count] == '?');
    stack_thread *thread = ARRAY_PUSH(&summary->threads);
    *thread = (stack_thread){.os_id = 99 + summary->threads.count,
                             .stack = stacks_add_stack(summary, frames, count),
                             .awaited_lock = STACKS_NONE};
    return thread;
}

static void add_lock(stack_summary *summary, uint32_t owner) {
    *(held_lock *)ARRAY_PUSH(&summary->locks) =
        (held_lock){.kind = "Monitor", .type = "object", .address = 0x1000, .owner = owner};
}

/* Frees the summary. */
static void expect_output(stack_summary *summary, const char *in_text, const char *in_json) {
    buffer text = {0};
    buffer json = {0};
    stack_summary_finish(summary);
    stacks_add_text(&text, summary, "shop.dmp");
    stacks_add_json(&json, summary, "shop.dmp");
    expect_part(text.data, in_text);
    expect_part(json.data, in_json);
    cr_expect(!strchr(text.data, '\x1b') && !strchr(json.data, '\x1b'));
    buffer_free(&text);
    buffer_free(&json);
    stack_summary_free(summary);
}

Test(stack_summary, puts_the_apps_groups_first_and_of_those_the_largest) {
    stack_summary *summary = stack_summary_new("dump");
    add_thread(summary, NAMES(NULL));
    for (int i = 0; i < 3; i++)
        add_thread(summary, NAMES("System.Idle"));
    add_thread(summary, NAMES("System.Read", "Shop.Main"));
    for (int i = 0; i < 2; i++)
        add_thread(summary, NAMES("Shop.Pay"));
    expect_output(summary,
                  "\n2 threads: 105, 106\n  > Shop.Pay\n"
                  "\n1 thread: 104\n    System.Read\n  > Shop.Main\n"
                  "\n3 threads: 101, 102, 103\n    System.Idle\n"
                  "\n1 thread without managed code: 100\n",
                  "\"groups\":[{\"threads\":[105,106]");
}

Test(stack_summary, marks_guesses_and_gaps_and_keeps_the_targets_text_harmless) {
    stack_summary *summary = stack_summary_new("dump");
    stack_thread *thread = add_thread(summary, NAMES("?A\x1b", "B", "B", "B", "B", "C", "C"));
    thread->name = "\x1b[2J";
    thread->gap = STACK_UNREADABLE;
    expect_output(summary,
                  "  > A\\x1b (a guess)\n  > B (4 times)\n  > C\n  > C\n    (not all of it can be",
                  "\"app\":true,\"guess\":true,");
}

Test(stack_summary, says_that_a_timeout_will_end_a_deadlock) {
    stack_summary *summary = stack_summary_new("dump");
    summary->has_objects = true;
    for (uint32_t i = 0; i < 2; i++) {
        add_lock(summary, i);
        add_thread(summary, NAMES("Shop.Pay"))->awaited_lock = 1 - i;
    }
    summary->threads.items[1].has_timeout = true;
    expect_output(summary, "Deadlock of 2 threads, until a wait times out\n",
                  "\"deadlocks\":[{\"threads\":[100,101]}]");
}

Test(stack_summary, tells_a_busy_finalizer_from_a_blocked_one) {
    stack_summary *summary = stack_summary_new("sampler");
    add_thread(summary, NAMES("Shop.Close", "Shop.File.Finalize", "System.GC.RunFinalizers"));
    expect_output(summary, "is busy in Shop.File.Finalize\n", "\"state\":\"running\"");
    summary = stack_summary_new("sampler");
    add_thread(summary, NAMES("System.Threading.Thread.Sleep", "Shop.File.Finalize"));
    expect_output(summary, "is blocked in Shop.File.Finalize\n", "\"state\":\"blocked\"");
}

/* Thread n holds lock n, so it is in a deadlock if following the waits leads back to it. */
static bool is_in_cycle(const stack_summary *summary, uint32_t thread) {
    uint32_t at = summary->threads.items[thread].awaited_lock;
    if (at == thread)
        return false;
    for (size_t i = 0; i < summary->threads.count && at != STACKS_NONE && at != thread; i++)
        at = summary->threads.items[at].awaited_lock;
    return at == thread;
}

Test(stack_summary, finds_each_cycle_of_waits_once_and_nothing_else) {
    seeded random = {16};
    for (int round = 0; round < 500; round++) {
        stack_summary *summary = stack_summary_new("dump");
        uint32_t count = 1 + (uint32_t)seeded_below(&random, 12);
        int listed[12] = {0};
        for (uint32_t i = 0; i < count; i++) {
            uint32_t lock = (uint32_t)seeded_below(&random, count + 1);
            add_lock(summary, i);
            add_thread(summary, NAMES("Shop.Pay"))->awaited_lock =
                lock < count ? lock : STACKS_NONE;
        }
        stack_summary_finish(summary);
        for (size_t i = 0; i < summary->deadlocks.count; i++) {
            const thread_set *cycle = &summary->deadlocks.items[i];
            for (size_t k = 0; k < cycle->count; k++) {
                listed[cycle->items[k]]++;
                cr_assert(summary->threads.items[cycle->items[k]].awaited_lock ==
                          cycle->items[(k + 1) % cycle->count]);
            }
        }
        for (uint32_t i = 0; i < count; i++)
            cr_assert(listed[i] == is_in_cycle(summary, i), "round %d, thread %u", round, i);
        stack_summary_free(summary);
    }
}
