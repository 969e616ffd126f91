# shellcheck shell=bash
# What an armed rule costs clrwatch and an idle target.

declare -A option
declare scratch watcher_pid target_pid reply

watcher_cpu_ns() {
    awk '{ total += $1 } END { printf "%.0f\n", total }' "/proc/$watcher_pid"/task/*/schedstat
}

target_thread_times() {
    grep --with-filename '' "/proc/$target_pid"/task/*/schedstat
}

# target_ns_since FILE: by thread, since an idle one may end, and its time would leave a sum.
target_ns_since() {
    target_thread_times | awk -F '[: ]' 'NR == FNR { before[$1] = $2; next }
        { total += $2 - before[$1] } END { printf "%.0f\n", total }' "$1" -
}

# share_of_core CPU_NS SINCE: in percent.
share_of_core() {
    awk -v ns="$1" -v began="$2" -v ended="$EPOCHREALTIME" 'BEGIN { printf "%.3f\n", ns / 1e7 / (ended - began) }'
}

cost_row() {
    printf '%-5s %8s %8s %9s %7s\n' "$@"
}

# cost_case RULE MEGABYTES HEAP_MEGABYTES: the rule is that far above the target's figure.
cost_case() {
    local cpu_ns began idle
    start_target Spike
    ask_target "gaps $3"
    ask_target heap 1
    if [[ $1 == heap ]]; then idle=$reply; else idle=$(target_rss); fi
    start_watcher --dump-when "$1 > $((idle + $2 * 1000000))B"
    # Leaves the start-up out.
    sleep 1
    target_thread_times >"$scratch/threads"
    cpu_ns=$(watcher_cpu_ns) began=$EPOCHREALTIME
    sleep "${option[seconds]}"
    ! grep -q '"fired"' "$scratch/watcher.log" || die "the idle target grew by $2 MB, and the rule fired."
    cost_row "$1" "$2" "$3" "$(share_of_core $(($(watcher_cpu_ns) - cpu_ns)) "$began")" \
        "$(share_of_core "$(target_ns_since "$scratch/threads")" "$began")"
    stop_processes
}

bench_cost() {
    local away
    echo "Percent of a core over ${option[seconds]} s, with one rule armed"
    cost_row rule 'MB away' 'heap MB' clrwatch target
    for away in 5 1000; do
        cost_case rss "$away" 0
        cost_case heap "$away" 0
        cost_case heap "$away" 1000
    done
}
