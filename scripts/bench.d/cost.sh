# shellcheck shell=bash
# What an armed rss rule costs clrwatch itself, with an idle target.

declare -A option
declare scratch watcher_pid

watcher_cpu_ns() {
    awk '{ total += $1 } END { printf "%.0f\n", total }' "/proc/$watcher_pid"/task/*/schedstat
}

# share_of_core CPU_NS SINCE: in percent.
share_of_core() {
    awk -v ns="$1" -v began="$2" -v ended="$EPOCHREALTIME" 'BEGIN { printf "%.3f\n", ns / 1e7 / (ended - began) }'
}

# cost_case MEGABYTES: the rule is that far above the target's rss.
cost_case() {
    local cpu_ns began
    start_target Spike
    ask_target heap 1
    start_watcher --dump-when "rss > $(($(target_rss) + $1 * 1000000))B"
    # Leaves the start-up out.
    sleep 1
    cpu_ns=$(watcher_cpu_ns) began=$EPOCHREALTIME
    sleep "${option[seconds]}"
    ! grep -q '"fired"' "$scratch/watcher.log" || die "the idle target grew by $1 MB, and the rule fired."
    printf '%12d %12s\n' "$1" "$(share_of_core $(($(watcher_cpu_ns) - cpu_ns)) "$began")"
    stop_processes
}

bench_cost() {
    echo "clrwatch's CPU over ${option[seconds]} s, with an rss rule armed"
    printf '%12s %12s\n' 'MB away' '% of a core'
    cost_case 5
    cost_case 1000
}
