# shellcheck shell=bash
# Does the dump hold the spike? The Spike app fills its memory with 1,000 marked lines per MB, and
# overwrites them before it lets go, so the lines in a dump tell when it was taken.

declare -A option
declare scratch reply

readonly spike_megabytes=200

# marked_megabytes DUMP MARKER
marked_megabytes() {
    echo $(($(grep -caF "$2.........." "$1") / 1000))
}

# Sets $outcome, and $held to the live MB of the spike in the dump.
judge_dump() {
    local dumps=("$scratch"/dumps/*.dmp)
    held=0
    if [[ ! -f ${dumps[0]} ]]; then
        ! grep -E '"(skipped|failed)"' "$scratch/watcher.log" >&2 || die "the dump could not be taken."
        outcome=missed
        return
    fi
    held=$(marked_megabytes "${dumps[0]}" SPIKE-HELD)
    if ((held * 100 >= spike_megabytes * 95)); then
        outcome=whole
    elif ((held > 0 && $(marked_megabytes "${dumps[0]}" SPIKE-GONE) == 0)); then
        outcome=rising
    else
        outcome=late
    fi
}

# spike_trial RULE HOLD_MS PAGES
spike_trial() {
    local idle delay_ms=$((500 + RANDOM % 1000))
    start_target Spike
    # Compiles the app's code beforehand.
    ask_target 'spike 0 0'
    if [[ $3 == resident ]]; then ask_target "gaps $spike_megabytes"; fi
    if [[ $1 == heap ]]; then
        ask_target heap
        idle=$reply
    else
        idle=$(target_rss)
    fi
    start_watcher --dump-when "$1 > $((idle + option[threshold] * 1000000))B"
    sleep "${delay_ms}e-3"
    ask_target "spike $spike_megabytes $2" 1
    stop_watcher
    judge_dump
    stop_processes
}

# spike_case RULE HOLD_MS PAGES
spike_case() {
    local trial outcome held least=''
    local -A count=([whole]=0 [rising]=0 [late]=0 [missed]=0)
    RANDOM=${option[seed]}
    for ((trial = 1; trial <= option[trials]; trial++)); do
        spike_trial "$@"
        count[$outcome]=$((count[$outcome] + 1))
        if [[ $outcome == @(whole|rising) ]] && ((held < ${least:-held + 1})); then least=$held; fi
    done
    spike_row "$1" "$3" "$2" "${option[trials]}" "${count[whole]}" "${count[rising]}" "${count[late]}" \
        "${count[missed]}" "${least:--}"
}

spike_row() {
    printf '%-5s %-8s %8s %7s %6s %7s %5s %7s %9s\n' "$@"
}

bench_spike() {
    local rule hold
    echo "A spike of $spike_megabytes MB; the rule is ${option[threshold]} MB above idle; seed ${option[seed]}"
    spike_row rule pages 'hold ms' trials whole rising late missed 'least MB'
    for rule in ${option[rule]}; do
        for hold in ${option[holds]}; do
            spike_case "$rule" "$hold" fresh
            if [[ $rule == heap ]]; then spike_case "$rule" "$hold" resident; fi
        done
    done
    cat <<'END'
whole: the dump has 95% of the spike or more, live.  rising: taken before the spike was complete.
late: taken after its release began.  missed: no dump.  least MB: among whole and rising.
END
}
