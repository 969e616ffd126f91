# shellcheck shell=bash
# collect beside dotnet-counters: what each takes, how soon it starts, and what the target pays.

: "${root:?source common.sh first}"
declare -A option
declare scratch target_pid commands

readonly collect_seconds=30 throughput_window_s=3

# choose_collector clrwatch|serve-memory|dotnet-counters|none SECONDS: sets $collector to its command.
choose_collector() {
    local rest=(collect -p "$target_pid" -o "$scratch/counters.csv" --duration "00:00:00:$2")
    rm -f "$scratch/counters.csv"
    case $1 in
    clrwatch) collector=("$root/dist/clrwatch" "${rest[@]}") ;;
    serve-memory)
        collector=("$root/dist/clrwatch" serve --source memory --listen 0 -p "$target_pid" --duration "$2")
        ;;
    dotnet-counters) collector=("$CLRWATCH_DEPS/tools/dotnet-counters" "${rest[@]}") ;;
    none) collector=(sleep "$2") ;;
    esac
}

# With the threads that have ended, which schedstat leaves out.
process_cpu_ms() {
    echo $(($(cpu_ticks_of "$1") * 1000 / $(getconf CLK_TCK)))
}

# measure_collector TOOL [SCENARIO]: adds to $scratch/TOOL.runs its CPU ms and peak MB, and the target's.
measure_collector() {
    local collector target_ms
    start_target Shop "${@:2}"
    sleep 3
    choose_collector "$1" "$collect_seconds"
    target_ms=$(process_cpu_ms "$target_pid")
    { sleep $((collect_seconds - 1)) && target_rss >"$scratch/rss"; } &
    TMPDIR=$scratch DOTNET_ROOT=$CLRWATCH_DEPS/sdk "$root/build-release/measure" "$scratch/usage" \
        "${collector[@]}" </dev/null >"$scratch/collector.log" 2>&1 ||
        die "$1 failed." "$(tail "$scratch/collector.log")"
    wait "$!"
    [[ $1 == @(none|serve-memory) ]] || grep -q System.Runtime "$scratch/counters.csv" ||
        die "$1 wrote no counter."
    paste "$scratch"/{usage,rss} | awk -v ms=$(($(process_cpu_ms "$target_pid") - target_ms)) \
        '{ print $1, $2 * 1024 / 1e6, ms, $3 / 1e6 }' >>"$scratch/$1.runs"
    stop_processes
}

# medians FILE: of each column.
medians() {
    local column
    for ((column = 1; column <= $(awk '{ print NF; exit }' "$1"); column++)); do
        cut -d ' ' -f "$column" "$1" | sort -g | awk '{ all[NR] = $1 } END { printf "%s ", all[int((NR + 1) / 2)] }'
    done
}

# compare_collectors SCENARIO TOOL...: the first tool is set against the second. Idle, Shop has no scenario.
compare_collectors() {
    local run tool
    rm -f "$scratch"/*.runs
    for ((run = 0; run < option[runs]; run++)); do
        for tool in "${@:2}"; do measure_collector "$tool" ${1:+"$1"}; done
    done
    echo "$collect_seconds s at 1 s, on 'Shop${1:+ $1}'; the median of ${option[runs]}"
    printf '%-16s %8s %8s %14s %10s\n' tool 'CPU ms' 'peak MB' 'target CPU ms' 'target MB'
    for tool in "${@:2}"; do echo "$tool $(medians "$scratch/$tool.runs")"; done | awk '
        { printf "%-16s %8s %8s %14.0f %10.1f\n", $1, NR < 3 ? sprintf("%.0f", $2) : "",
            NR < 3 ? sprintf("%.1f", $3) : "", $4, $5
          for (i = 2; i <= 5; i++) row[NR, i] = $i }
        END { printf "1/%.1f of the CPU time and 1/%.0f of the peak RSS; with the target, 1/%.1f of the CPU time\n",
                row[2, 2] / row[1, 2], row[2, 3] / row[1, 3], (row[2, 2] + row[2, 4]) / (row[1, 2] + row[1, 4]) }'
}

# Prints the ms from the start to the first row, and to the first of the runtime's.
time_first_rows() {
    local began=${EPOCHREALTIME/./} first='' line
    while IFS= read -r line; do
        [[ $line == Timestamp* || -n $first ]] || first=${EPOCHREALTIME/./}
        [[ $line != *,System.Runtime,* ]] || break
    done < <(TMPDIR=$scratch exec "$root/dist/clrwatch" collect -p "$target_pid" -o - --duration 3 2>/dev/null)
    echo "$(((first - began) / 1000)) $(((${EPOCHREALTIME/./} - began) / 1000))"
}

bench_first_rows() {
    for _ in 1 2 3 4 5; do
        start_target Shop healthy
        sleep 1
        time_first_rows >>"$scratch/first.runs"
        stop_processes
    done
    awk '$1 > row { row = $1 } $2 > counter { counter = $2 } END {
        printf "The slowest of %d first attaches: a row after %d ms,", NR, row
        printf " a runtime counter after %d ms\n", counter }' "$scratch/first.runs"
}

# throughput_case WORK: windows under each tool take turns.
throughput_case() {
    local collector tool run
    : >"$scratch/windows"
    start_target Busy wait "$1" 'sleep 1000'
    for ((run = 0; run < option[runs]; run++)); do
        for tool in none clrwatch dotnet-counters; do
            choose_collector "$tool" $((throughput_window_s + 3))
            TMPDIR=$scratch DOTNET_ROOT=$CLRWATCH_DEPS/sdk "${collector[@]}" </dev/null &>/dev/null {commands}>&- &
            sleep 2
            measure_window "$tool" "$throughput_window_s"
            wait "$!"
        done
    done
    stop_processes
    awk -v name="$1" '{ seconds[$1] += $8 - $4; work[$1] += $9 - $5 }
        function change(tool) { return 100 * (work[tool] / seconds[tool] / (work["none"] / seconds["none"]) - 1) }
        END { printf "%-10s %+9.1f%% %+15.1f%%\n", name, change("clrwatch"), change("dotnet-counters") }' "$scratch/windows"
}

bench_collect() {
    quietly cmake --build "$root/build-release" --target measure
    [[ -x $CLRWATCH_DEPS/tools/dotnet-counters ]] || die "there is no dotnet-counters." "Run scripts/setup."
    compare_collectors healthy clrwatch dotnet-counters none
    compare_collectors '' serve-memory dotnet-counters
    bench_first_rows
    echo "dist/clrwatch is $(stat --format %s "$root/dist/clrwatch") bytes"
    echo
    echo "The change in the work done by one busy thread of the target"
    printf '%-10s %10s %16s\n' work clrwatch dotnet-counters
    throughput_case spin
    throughput_case allocate
}
