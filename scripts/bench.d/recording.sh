# shellcheck shell=bash
# A short recording of a busy target, stretched to a day and to ten, and what report takes on each.

: "${root:?source common.sh first}"
declare -A option
declare scratch

# A storm of collections, with exceptions and contention, so that nearly every figure moves.
record_busy_target() {
    local command end=$((SECONDS + option[seconds]))
    start_target Churn
    start_watcher --fail-when 'rss > 1TB' --counters System.Runtime,clrwatch --record "$1"
    ask_target storm
    while ((SECONDS < end)); do
        for command in "throw $((RANDOM % 50))" contend 'litter 5' 'hold 1' 'collect 2'; do
            ask_target "$command"
        done
    done
    stop_processes
}

# recording_case DAYS: gives the median of five runs.
recording_case() {
    local long=$scratch/long.clrw figures
    "$root/build-release/stretch_recording" "$scratch/short.clrw" $(($1 * 86400)) >"$long"
    figures=$(for _ in 1 2 3 4 5; do
        env time --format '%e %M' "$root/dist/clrwatch" report "$long" 2>&1 >/dev/null
    done) || die "report failed." "$figures"
    sort -n <<<"$figures" | awk -v days="$1" -v bytes="$(stat --format %s "$long")" \
        'NR == 3 { printf "%6d %10.1f %10.2f %10.1f\n", days, bytes / 1e6, $1, $2 * 1024 / 1e6 }'
    rm "$long"
}

bench_recording() {
    need_packages time
    quietly cmake --build "$root/build-release" --target stretch_recording
    record_busy_target "$scratch/short.clrw"
    echo "${option[seconds]} s of a busy target at 1 s with the default counters, stretched, and 'report FILE'"
    printf '%6s %10s %10s %10s\n' days 'file MB' seconds 'peak MB'
    recording_case 1
    recording_case 10
}
