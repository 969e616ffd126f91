/* Command lines as the official tools' documentation has them, with `clrwatch ` in place of
 * `dotnet-`. */
#include "trace/busy.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *line;
    /* A line that works: `then` is run after it, if given, and the stdout of the two must match. */
    const char *then, *expected;
    const char *until;  /* for a line with no end: it gets Ctrl-C once this command succeeds */
    const char *advice; /* a line that is refused: its stderr must hold this */
} row;

#define WORKS(line, then, expected)                                                                \
    { line, then, expected, NULL, NULL }
#define ENDLESS(line, until, then, expected)                                                       \
    { line, then, expected, until, NULL }
#define REFUSED(line, advice)                                                                      \
    { line, NULL, NULL, NULL, advice }
/* What its error says to type is run too, and is checked as a line that works. */
#define ADVISED(line, advice, then, expected)                                                      \
    { line, then, expected, NULL, advice }

#define BRIEFLY " --duration 0.3"
#define EVENTS "clrwatch trace *.nettrace --format events"
#define HAS_SAMPLES "[ -n \"$(find . -name partial -size +20k)\" ]"
#define RUNTIME_EVENT(id) "^Microsoft-Windows-DotNETRuntime\t" #id "\t"
#define SAMPLES "^Microsoft-DotNETCore-SampleProfiler\t"
#define ALLOCATION_TICK RUNTIME_EVENT(10)
#define EXCEPTION_THROWN RUNTIME_EVENT(80)
#define LACKS(pattern) EVENTS " >events && grep -c '" pattern "' events | sed s/^0/none/"
#define IS_A_CORE(name) "head -c4 " name " | tail -c3"
#define TIME "[0-9]{8}_[0-9]{6}"

static const row counters[] = {
    WORKS("dotnet-counters ps", NULL, "^ *[0-9]+ +Busy"),
    WORKS("dotnet-counters --version", NULL, "^clrwatch [0-9]"),
    ENDLESS("dotnet-counters collect --process-id $PID --refresh-interval 1 --format csv",
            "grep -q 'Working Set' counter.csv", "cat counter.csv",
            "^Timestamp,Provider,Counter Name"),
    ENDLESS("dotnet-counters collect --name $NAME --format json -o log System.Runtime",
            "grep -q 'Working Set' log.json", "cat log.json", "\"TargetProcess\""),
    ENDLESS("dotnet-counters monitor --process-id $PID --refresh-interval 1 "
            "'System.Runtime[cpu-usage]' Microsoft.AspNetCore.Hosting >seen",
            "grep -qi cpu seen", "grep -ci 'working.set' seen | sed s/^0/none/", "^none"),
    ENDLESS("dotnet-counters monitor -p $PID --counters 'System.Runtime[assembly-count]' "
            "--showDeltas >seen",
            "grep -qi assembl seen", "cat seen", "[Aa]ssembl"),
    REFUSED("clrwatch dotnet-counters ps", "leave 'dotnet-' out: clrwatch counters"),
    REFUSED("dotnet-counters list", "clrwatch monitor -p PID PROVIDER"),
    REFUSED("dotnet-counters monitor --dsrouter android", "--diagnostic-port"),
    {0},
};

static const row live_traces[] = {
    WORKS("dotnet-trace ps", NULL, "^ *[0-9]+ +Busy"),
    WORKS("dotnet-trace list-profiles", NULL, "^gc-verbose +GCs"),
    ENDLESS("dotnet-trace collect --process-id $PID", HAS_SAMPLES, "ls",
            "^Busy.*_" TIME "\\.nettrace$"),
    ENDLESS("dotnet-trace collect -p $PID --format Speedscope", HAS_SAMPLES, "echo *",
            "^Busy.*_" TIME "\\.nettrace Busy.*_" TIME "\\.speedscope\\.json$"),
    ENDLESS("dotnet-trace collect -n $NAME --profile cpu-sampling -f chromium -o t.nettrace",
            HAS_SAMPLES, EVENTS " && grep -l traceEvents *", SAMPLES "(.*\n)*t\\.chromium\\.json$"),
    ENDLESS("dotnet-trace collect -p $PID --profile dotnet-common,dotnet-sampled-thread-time "
            "--buffersize 512 --output t.nettrace",
            HAS_SAMPLES, EVENTS, SAMPLES "(.*\n)*" EXCEPTION_THROWN),
    ENDLESS("dotnet-trace collect -p $PID --format speedscope -o t.json", HAS_SAMPLES, "echo *.*",
            "^t\\.nettrace t\\.speedscope\\.json$"),
    ENDLESS("clrwatch trace -p $PID --duration 0 --format speedscope -o t.nettrace", HAS_SAMPLES,
            "head -c8 t.nettrace; head -c9 t.speedscope.json", "^Nettrace\\{\"\\$schema"),
    WORKS("dotnet-trace collect -p $PID --profile gc-verbose --duration 00:00:00:01", EVENTS,
          ALLOCATION_TICK),
    WORKS("touch collect && clrwatch trace collect -p $PID" BRIEFLY, "ls", "\\.nettrace$"),
    WORKS("dotnet-trace collect -p $PID --profile gc-collect" BRIEFLY, LACKS("Rundown"), "^none"),
    WORKS("dotnet-trace collect -p $PID --clrevents gc+gchandle --clreventlevel verbose --duration "
          "00:00:01",
          EVENTS, ALLOCATION_TICK),
    WORKS("dotnet-trace collect -p $PID --clrevents gc --clreventlevel informational" BRIEFLY,
          LACKS(ALLOCATION_TICK), "^none"),
    WORKS("dotnet-trace collect -p $PID --profile gc-verbose --providers "
          "Microsoft-Windows-DotNETRuntime:0:1" BRIEFLY,
          LACKS(ALLOCATION_TICK), "^none"),
    ENDLESS("dotnet-trace collect -p $PID --providers Microsoft-DotNETCore-SampleProfiler "
            "--rundown false",
            HAS_SAMPLES, LACKS("Rundown"), "^none"),
    WORKS("dotnet-trace collect --process-id $PID --providers "
          "System.Runtime:0:1:EventCounterIntervalSec=0.1 --duration 3",
          "clrwatch export *.nettrace", "Working Set"),
    WORKS("dotnet-trace collect -p $PID --profile database --buffering-mode Drop" BRIEFLY, EVENTS,
          "Rundown"),
    WORKS("dotnet-trace collect --show-child-io --resume-runtime -o t.nettrace -- $DOTNET $APP "
          "2>said",
          "cat said; " EVENTS, "^ready (.*\n)*" SAMPLES),
    ADVISED("clrwatch collect -p $PID --profile cpu-sampling" BRIEFLY, "clrwatch trace collect -p",
            "ls", "\\.nettrace$"),
    REFUSED("dotnet-trace collect -p $PID --providers Microsoft-Windows-DotNETRuntime "
            "--stopping-event-provider-name Microsoft-Windows-DotNETRuntime "
            "--stopping-event-event-name Method/JittingStarted",
            "--duration"),
    REFUSED("dotnet-trace collect -p $PID --resume-runtime:false", "leave it out"),
    REFUSED("dotnet-trace collect -p $PID --buffering-mode Block", "--buffersize"),
    REFUSED("dotnet-trace collect -p $PID --buffersize 0", "from 1 to"),
    REFUSED("dotnet-trace collect -p $PID --clreventlevel verbose", "--clrevents gc"),
    REFUSED("dotnet-trace collect -p $PID --clrevents gc+exceptions", "'exception'"),
    REFUSED("dotnet-trace collect -p $PID --profile thread-time", "--all-threads"),
    REFUSED("dotnet-trace collect -p $PID -o t.gcdump", "-o t.nettrace"),
    REFUSED("dotnet-trace collect-linux --probe", "--profile native-cpu"),
    {0},
};

static const row stored_traces[] = {
    WORKS("dotnet-trace convert ../t.nettrace --format Speedscope", "cat ../t.speedscope.json",
          "speedscope.app(.*\n)*.*Busy.Waits.InSleep"),
    WORKS("dotnet-trace convert ../t.nettrace --format Chromium -o mine", "cat mine.chromium.json",
          HEAVY "\",\"ph\":\"B\""),
    WORKS("dotnet-trace convert ../t.nettrace --format speedscope --output u.nettrace", "echo *.*",
          "^u\\.speedscope\\.json$"),
    WORKS("dotnet-trace report ../t.nettrace topN | grep -c %", NULL, "^5$"),
    WORKS("dotnet-trace report ../t.nettrace topN -n 40 --inclusive", NULL,
          "with what it calls(.*\n)*.*" HEAVY),
    WORKS("dotnet-trace report --help", NULL, "--inclusive"),
    WORKS("cp ../t.nettrace report && clrwatch trace report", NULL, HEAVY),
    ADVISED("clrwatch convert ../t.nettrace --format chromium -o 'a b'", "-o 'a b'", "ls",
            "^a b\\.chromium\\.json$"),
    ADVISED("clrwatch report ../t.nettrace topN -n 2", "clrwatch trace report", NULL,
            "by its own time"),
    REFUSED("dotnet-trace convert ../t.nettrace", "--format speedscope"),
    REFUSED("dotnet-trace report ../t.nettrace topN --verbose", "leave it out"),
    REFUSED("clrwatch trace ../t.nettrace --format speedscope -o u.nettrace",
            "-o u.speedscope.json"),
    REFUSED("clrwatch trace ../t.nettrace -o u.gcdump", "-o u.txt"),
    {0},
};

static const row dumps[] = {
    WORKS("dotnet-dump ps", NULL, "^ *[0-9]+ +Busy"),
    WORKS("dotnet-dump collect -p $PID", IS_A_CORE("core_*"), "^core_" TIME "\nELF"),
    WORKS("dotnet-dump collect --name $NAME --type Heap --output ../d.dmp",
          "clrwatch heap ../d.dmp", " string$"),
    WORKS("dotnet-dump collect --process-id $PID --type Mini --crashreport -o m.dmp",
          "cat m.dmp.crashreport.json", "\"payload\"(.*\n)*.*Busy\\.Program\\.Main"),
    ADVISED("clrwatch collect -p $PID --type Triage", "clrwatch dump collect -p",
            IS_A_CORE("core_*"), "^ELF"),
    WORKS("dotnet-dump analyze ../d.dmp -c 'dumpheap -stat' -c exit", NULL,
          "dead objects(.*\n)*.* string$"),
    WORKS("dotnet-dump analyze ../d.dmp --command clrthreads --command 'clrstack -all' | grep -c ' "
          "threads, '",
          NULL, "^1$"),
    WORKS("printf 'syncblk\\r\\nexit\\r\\n' | clrwatch dump analyze ../d.dmp", NULL,
          "is held by thread"),
    WORKS("at=$(clrwatch stacks ../d.dmp | sed -n 's/.*object 0x\\([0-9a-f]*\\) is held.*/\\1/p' | "
          "head -1); clrwatch dump analyze ../d.dmp -c \"do $at\"",
          NULL, "[Oo]bject"),
    REFUSED("dotnet-dump analyze ../d.dmp", "clrwatch stacks ../d.dmp"),
    REFUSED("dotnet-dump analyze ../d.dmp -c clrstack -c 'gcroot 00007f6ad09421f8'",
            "clrwatch heap ../d.dmp --why TYPE"),
    ADVISED("clrwatch analyze ../d.dmp -c dumpasync", "clrwatch dump analyze", NULL, "async calls"),
    REFUSED("dotnet-dump collect -p $PID --crashreport --source memory",
            "leave --source memory out"),
    REFUSED("dotnet-dump collect -p $PID -o d.nettrace", "-o d.dmp"),
    {0},
};

static const row heaps_and_stacks[] = {
    WORKS("dotnet-gcdump ps", NULL, "^ *[0-9]+ +Busy"),
    WORKS("dotnet-gcdump collect -p $PID", "ls", "^" TIME "_[0-9]+\\.gcdump$"),
    WORKS("dotnet-gcdump collect --name $NAME -o ../g --timeout 600 -v", "ls ..",
          " string$(.*\n)*g\\.gcdump$"),
    WORKS("clrwatch heap collect -p $PID -o ../s.nettrace", "head -c8 ../s.nettrace", "^Nettrace"),
    WORKS("clrwatch gcdump -p $PID", "ls", "\\.gcdump$"),
    WORKS("dotnet-gcdump report ../g.gcdump -t heapstat | awk '/more types/ {exit} END {print (NR "
          "> 100)}'",
          NULL, "^1$"),
    WORKS("dotnet-gcdump report -p $PID", NULL, " string$"),
    WORKS("dotnet-gcdump convert ../s.nettrace", "clrwatch heap ../s.gcdump", " string$"),
    ADVISED("clrwatch collect -p $PID -o h.gcdump", "clrwatch gcdump collect",
            "clrwatch heap h.gcdump", " string$"),
    REFUSED("dotnet-gcdump report ../g.gcdump --report-type other", "heapstat"),
    WORKS("dotnet-stack ps", NULL, "^ *[0-9]+ +Busy"),
    WORKS("dotnet-stack report --process-id $PID", NULL, "Busy\\.Program\\.Main"),
    REFUSED("dotnet-stack report -p $PID --duration 00:00:05", "clrwatch trace --all-threads"),
    REFUSED("dotnet-stack symbolicate stack.txt", "clrwatch stacks DUMP"),
    {0},
};

static const row procdump[] = {
    ADVISED("clrwatch $PID", "clrwatch dump -p", IS_A_CORE("*.dmp"), "^ELF"),
    ADVISED("clrwatch -m 1 -o $PID dumps", "--dump-when 'used >= 1MiB'", IS_A_CORE("dumps/*.dmp"),
            "^ELF"),
    REFUSED("clrwatch -c 65 -n 3 -s 5 1234", "'cpu >= 65' --max-dumps 3 --cooldown 5s"),
    REFUSED("clrwatch watch -gcm LOH:100,200 1234", "'loh >= 100MiB then 200MiB'"),
    REFUSED("clrwatch dump -e -f System.InvalidOperationException 1234",
            "'exception System.InvalidOperationException'"),
    REFUSED("clrwatch -w my_application", "clrwatch dump -n my_application --wait"),
    REFUSED("clrwatch -restrack 1234", "clrwatch trace -p 1234 --profile native-alloc"),
    REFUSED("clrwatch -sig 11 1234", "--dump-on-crash"),
    {0},
};

static child *start_shell(const char *line, const char *folder, const char *const *environment) {
    if (strncmp(line, "dotnet-", strlen("dotnet-")) == 0)
        line = format("exec clrwatch %s", line + strlen("dotnet-"));
    else if (strncmp(line, "clrwatch ", strlen("clrwatch ")) == 0 && !strpbrk(line, ";&|"))
        line = format("exec %s", line);
    return child_start(WORDS("/bin/sh", "-c", line),
                       (child_options){.folder = folder, .environment = environment});
}

static const char *output_of(const char *line, const char *folder, const char *const *environment) {
    child *run = start_shell(line, folder, environment);
    CHECK_MSG(child_wait(run) == 0, "failed: %s", line);
    return child_stdout(run);
}

static void check_row(const row *tried, const char *folder, const char *const *environment) {
    const char *line = tried->line;
    make_folder(folder, 0700);
    if (tried->advice) {
        child *refused =
            EXPECT_EXIT_SAYING(start_shell(line, folder, environment), BAD_USAGE, tried->advice);
        CHECK(equal(child_stdout(refused), "") && count_files(format("%s/*", folder)) == 0);
        if (!tried->expected)
            return;
        line = strstr(line_matching(child_stderr(refused), "type: "), "type: ") + strlen("type: ");
    }
    child *run = start_shell(line, folder, environment);
    if (tried->until) {
        output_of(format("until %s; do kill -0 %d || exit 1; sleep 0.05; done 2>/dev/null",
                         tried->until, run->pid),
                  folder, environment);
        child_signal(run, SIGINT);
    }
    const char *seen = child_stdout(EXPECT_EXIT(run, DONE));
    if (tried->then)
        seen = format("%s%s", seen, output_of(tried->then, folder, environment));
    CHECK_MSG(matches(seen, tried->expected), "%s\ngave no %s", line, tried->expected);
}

#define EVERY_WORK WORDS("pace", "1", "wait", "spin", "allocate", "throw")
/* A dump that falls inside a GC is read with exit code 4. */
#define WORK_WITHOUT_GCS WORDS("pace", "1", "wait", "spin")

static void check_table(const row *rows, int runtime, const char *const *work) {
    const char *name = unique_name("Busy");
    app busy = app_start(
        (app_options){.name = "Busy", .runtime = runtime, .alias = name, .arguments = work});
    make_folder("bin", 0700);
    CHECK(symlink(clrwatch_binary(), "bin/clrwatch") == 0);
    copy_tree(STORED_TRACE, "t.nettrace");
    const char *const *environment =
        WORDS(format("PATH=%s:/usr/bin:/bin", scratch_path("work/bin")), format("PID=%s", busy.pid),
              format("NAME=%s", name),
              format("DOTNET=%s", dependency(format("runtimes/%d/dotnet", runtime))),
              format("APP=%s", dependency("apps/Busy/Busy.dll")));
    for (size_t i = 0; rows[i].line; i++)
        check_row(&rows[i], format("row%zu", i), environment);
    app_exit(&busy);
}

#define TABLE(rows, work)                                                                          \
    LIVE_TEST(official_lines, rows) {                                                              \
        check_table(rows, 8, work);                                                                \
    }
TABLE(counters, EVERY_WORK)
TABLE(live_traces, EVERY_WORK)
TABLE(stored_traces, EVERY_WORK)
TABLE(dumps, WORK_WITHOUT_GCS)
TABLE(heaps_and_stacks, EVERY_WORK)
TABLE(procdump, EVERY_WORK)

LIVE_TEST(full_official_lines, traces_on_10) {
    check_table(live_traces, 10, EVERY_WORK);
}

LIVE_TEST(full_official_lines, dumps_on_10) {
    check_table(dumps, 10, WORK_WITHOUT_GCS);
}
