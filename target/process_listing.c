#include "target/process_listing.h"

#include "base/memory.h"
#include "base/text.h"
#include "ipc/commands.h"
#include "proc/headroom.h"
#include "proc/runtime_files.h"
#include "proc/usage_reader.h"
#include "target/discover.h"
#include "target/lookup.h"

#include <stdlib.h>

typedef struct {
    listed_process *entry;
    ipc_channel *channel;
    size_t *unanswered;
} question;

static void on_answer(void *context, ipc_answer *answer) {
    question *asked = context;
    runtime_info info;
    error ignored;
    if (ipc_read_runtime_info(answer, &info, &ignored))
        text_copy(asked->entry->runtime, sizeof asked->entry->runtime,
                  info.version[0]   ? info.version
                  : info.major == 5 ? "5.0"
                                    : "3.1");
    if (--*asked->unanswered == 0)
        uv_stop(ipc_channel_loop(asked->channel));
}

static void on_timeout(void *loop) {
    uv_stop(loop);
}

static void ask_for_versions(process_listing *found, const dotnet_process_list *processes) {
    uv_loop_t loop;
    loop_init(&loop);
    question *questions = must_alloc(found->count * sizeof *questions);
    size_t unanswered = 0;
    for (size_t i = 0; i < found->count; i++) {
        const process *target = &processes->items[i].process;
        error ignored;
        bool asks = !found->items[i].runtime[0] && headroom_allows_question(target, &ignored);
        int socket = asks ? lookup_running_socket(target, &ignored) : -1;
        if (socket < 0)
            continue;
        questions[i] = (question){&found->items[i],
                                  ipc_channel_to_socket(&loop, socket, target->pid), &unanswered};
        ipc_ask_runtime_info(questions[i].channel, on_answer, &questions[i]);
        unanswered++;
    }
    timer *deadline = timer_new(&loop, on_timeout, &loop);
    timer_start(deadline, LISTING_TIMEOUT_MS);
    if (unanswered)
        uv_run(&loop, UV_RUN_DEFAULT);
    timer_free(deadline);
    for (size_t i = 0; i < found->count; i++)
        ipc_channel_free(questions[i].channel);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    free(questions);
}

static void describe(listed_process *entry, const dotnet_process *listed) {
    const process *target = &listed->process;
    runtime_files files;
    process_usage usage;
    usage_reader *reader = usage_reader_new(target);
    usage_reader_read(reader, USAGE_PAGES, 0, &usage);
    usage_reader_free(reader);
    runtime_files_read(target, &files);
    *entry = (listed_process){.pid = target->pid,
                              .who = listed->who,
                              .user = identity_user(target->uid),
                              .container = identity_container(target),
                              .rss = usage.rss};
    text_copy(entry->runtime, sizeof entry->runtime, files.version);
}

process_listing process_listing_read(void) {
    dotnet_process_list processes = discover_processes(NULL);
    process_listing found = {must_alloc(processes.count * sizeof(listed_process)), processes.count};
    for (size_t i = 0; i < found.count; i++)
        describe(&found.items[i], &processes.items[i]);
    ask_for_versions(&found, &processes);
    discover_free(&processes);
    return found;
}

void process_listing_free(process_listing *found) {
    free(found->items);
    *found = (process_listing){0};
}
