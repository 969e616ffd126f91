#include "mock/trial.h"

#include "heap/hoard.h"
#include "rules/watching.h"
#include "serve/serving.h"

#include <time.h>
#include <unistd.h>

enum {
    /* Each takes up to four of the test's 64 processes. */
    SIDE_BY_SIDE = 15,
    SLOW_TIMEOUT_S = 60,
    /* A signal that comes sooner is taken for an echo of the first. */
    PAST_ECHO_US = 400000
};

typedef struct {
    const trial *plan;
    rig both;
    child *run;
    const char *folder;
    time_t struck_at;
} running_trial;

#define ONE_SESSION "--counters", "clrwatch[heap]"

static const char **words_of(mocked_command command) {
    const char *const *const words[] = {
        [COLLECT] = WORDS("collect", QUICKLY, ONE_SESSION, "-o", "out.csv"),
        [COLLECT_ALL] = WORDS("collect", QUICKLY, "-o", "out.csv"),
        [SERVE_ONE] = WORDS("serve", QUICKLY, ONE_SESSION, "--listen", "127.0.0.1:0"),
        [WATCH_GATE] = WORDS("watch", QUICKLY, "--fail-when", "heap > 1B"),
        [WATCH_DUMP] = WORDS("watch", "--dump-when", "rss > 1B", MINI),
        [WATCH_HEAP] = WORDS("watch", "--heap-when", "rss > 1B"),
        [DUMP] = WORDS("dump", "--type", "mini", "-o", "out"),
        [HEAP_WALK] = WORDS("heap", "--format", "nettrace", "-o", "out"),
        [TRACE] = WORDS("trace", "--duration", "0.2", "--format", "nettrace", "-o", "out"),
        [ENDLESS_TRACE] = WORDS("trace", "--duration", "0", "--format", "nettrace", "-o", "out"),
        [PERFMAP] = WORDS("perfmap"),
    };
    return concat_words(words[command], NULL);
}

static const char *output_of(const running_trial *self) {
    return format("%s/out%s", self->folder, self->plan->command <= COLLECT_ALL ? ".csv" : "");
}

static void start_command(running_trial *self) {
    const char **words =
        concat_words(words_of(self->plan->command), WORDS("--diagnostic-port", self->both.port));
    self->run = clrwatch_start(words, (child_options){.folder = self->folder});
}

static void start_processes(running_trial *self) {
    const trial *plan = self->plan;
    if (plan->traits & SUSPENDED) {
        self->both = rig_start_port(plan->fault);
        start_command(self);
        rig_start_behind_port(&self->both, true);
        return;
    }
    if (plan->traits & BY_PORT) {
        self->both = rig_start_port(plan->fault);
        rig_start_behind_port(&self->both, false);
    } else {
        app real = start_real_runtime(plan->runtime);
        self->both = rig_start(&real, plan->fault);
    }
    if (plan->command == HEAP_WALK || plan->command == WATCH_HEAP)
        app_do(&self->both.real, "plant");
    start_command(self);
}

static void await_counters(const running_trial *self) {
    if (self->plan->command != SERVE_ONE) {
        await_samples(self->run, output_of(self), HEAP, 2);
        return;
    }
    service server = service_of(self->run);
    WAIT_FOR(self->run, value_in(scrape(server), "clrwatch_heap_bytes", self->both.pid, "") > 0);
}

static void begin(running_trial *self, const trial *plan, size_t index) {
    *self = (running_trial){.plan = plan, .folder = scratch_path(format("work/%zu", index))};
    make_folder(self->folder, 0755);
    start_processes(self);
    if (plan->traits & STOPPED_FIRST) {
        await_counters(self);
        child_signal(self->run, SIGTERM);
    }
    await_fault(&self->both);
    self->struck_at = time(NULL);
    if (plan->traits & (STOPPED | STOPPED_TWICE))
        child_signal(self->run, SIGTERM);
    if (plan->traits & STOPPED_TWICE) {
        WAIT_FOR(self->run, said(self->run, "a second signal"));
        usleep(PAST_ECHO_US);
        child_signal(self->run, SIGTERM);
    }
}

static bool has_told(const running_trial *self) {
    const char *phrase = self->plan->phrase;
    bool tells_on_stdout = self->plan->command == WATCH_DUMP || self->plan->command == WATCH_HEAP;
    return !phrase || said(self->run, phrase) ||
           (tells_on_stdout && matches(child_stdout(self->run), phrase));
}

static void stop_if_endless(const running_trial *self) {
    const trial *plan = self->plan;
    bool streams = plan->command <= SERVE_ONE && plan->code == DONE;
    bool retries =
        (plan->command == WATCH_DUMP || plan->command == WATCH_HEAP) && plan->code == NO_CAPTURE;
    bool is_endless = streams || retries || (plan->traits & STAYS_SILENT);
    if (!is_endless || (plan->traits & (STOPPED_FIRST | STOPPED)))
        return;
    WAIT_FOR(self->run, has_told(self));
    if (streams && !(plan->traits & STAYS_SILENT))
        await_counters(self);
    child_signal(self->run, SIGTERM);
}

static void check_trace(const running_trial *self) {
    bool is_cut = self->plan->traits & CUT;
    child *reader = EXPECT_EXIT(CLRWATCH("trace", output_of(self), "--format", "events"), DONE);
    CHECK(said(self->run, "cut short") == is_cut && said(reader, "cut short") == is_cut);
    CHECK(is_cut || contains(child_stdout(reader), "Microsoft-Windows-DotNETRuntimeRundown\t144"));
    CHECK(!said(self->run, "exited"));
}

static void check_result(const running_trial *self) {
    mocked_command command = self->plan->command;
    if (command <= COLLECT_ALL && !(self->plan->traits & (STAYS_SILENT | STOPPED)))
        check_counter_csv(read_file(output_of(self)));
    else if (command == DUMP)
        check_whole_dump(output_of(self));
    else if (command == WATCH_DUMP)
        check_dumps_in(self->folder, 1);
    else if (command == HEAP_WALK)
        check_planted(HEAP_JSON(output_of(self)));
    else if (command == TRACE || command == ENDLESS_TRACE)
        check_trace(self);
    else if (command == PERFMAP)
        CHECK(contains(child_stdout(self->run), format("perf-%s.map", self->both.pid)));
}

static void finish(const running_trial *self) {
    const trial *plan = self->plan;
    remember_screen(format("the trial of '%s': %s\n", plan->fault, self->run->command));
    /* In two waits, as each is shorter than that timeout. */
    if (plan->traits & SLOW) {
        WAIT_UNTIL(time(NULL) > self->struck_at + SLOW_TIMEOUT_S / 2 || !child_running(self->run));
        WAIT_UNTIL(time(NULL) > self->struck_at + SLOW_TIMEOUT_S || !child_running(self->run));
    }
    stop_if_endless(self);
    EXPECT_EXIT(self->run, plan->code);
    CHECK_MSG(has_told(self), "it should say '%s'", plan->phrase);
    if (plan->code == DONE)
        check_result(self);
    else
        CHECK(count_files(format("%s/[!.]*", self->folder)) == 0);
    CHECK((plan->traits & STOPPED_TWICE) ||
          count_files(format("%s/.clrwatch-*", self->folder)) == 0);
    check_unharmed(&self->both.real);
    close(self->both.real.command_fd);
}

void run_trials(const trial *trials, size_t count) {
    for (size_t first = 0; first < count; first += SIDE_BY_SIDE) {
        running_trial batch[SIDE_BY_SIDE];
        size_t size = count - first < SIDE_BY_SIDE ? count - first : SIDE_BY_SIDE;
        for (size_t i = 0; i < size; i++)
            begin(&batch[i], &trials[first + i], first + i);
        for (size_t i = 0; i < size; i++)
            finish(&batch[i]);
        children_forget();
    }
}
