# shellcheck shell=bash
# monitor, collect and serve at 0.05 s for a long time, while their target restarts and is dumped;
# and a monitor whose target, dumped too, lives through it all.

: "${root:?source common.sh first}"
declare -A option
declare scratch crowd_name target_pid

readonly soak_life_s=30

soak_tmux() {
    tmux -S "$scratch/tmux" "$@"
}

end_soak() {
    [[ ! -S $scratch/tmux ]] || soak_tmux kill-server 2>/dev/null || true
}

# start_soaking LABEL COMMAND OPTION...: in a terminal of its own. Each dump is counted and deleted.
start_soaking() {
    local hook="echo >>'$scratch/$1.dumps'; rm \"\${CLRWATCH_PATH%.dmp}\".*"
    : >"$scratch/$1.dumps"
    TMPDIR=$scratch soak_tmux new-session -d -s "$1" -x 120 -y 40 "$root/dist/clrwatch" "${@:2}" \
        --refresh-interval 0.05 --counters System.Runtime,clrwatch \
        --dump-when 'heap > 150MB' --dump-type mini --max-dumps 100000 --dump-dir "$scratch/$1" --exec "$hook"
}

# Prints its resident kB, descriptors and dumps so far.
soak_figures() {
    local pid descriptors
    pid=$(soak_tmux display-message -p -t "$1" '#{pane_pid}')
    [[ -d /proc/$pid/fd && -n $pid ]] || die "$1 has ended."
    descriptors=("/proc/$pid"/fd/*)
    printf ' %11d %4d %6d' "$(awk '/^VmRSS:/ { print $2 }' "/proc/$pid/status")" "${#descriptors[@]}" \
        "$(wc -l <"$scratch/$1.dumps")"
}

bench_soak() {
    local life command soaking=(monitor collect serve unbroken)
    need_packages tmux
    prepare_crowd
    start_target Shop healthy spike
    start_soaking monitor monitor -n "$crowd_name" --follow --record "$scratch/soak.clrw"
    start_soaking collect collect -n "$crowd_name" --follow -o /dev/null
    start_soaking serve serve -n "$crowd_name" --listen 0 --record "$scratch/soak"
    start_soaking unbroken monitor -p "$target_pid"
    echo "At 0.05 s, on a 'Shop healthy spike' that is killed every $soak_life_s s; read between its lives"
    echo "'unbroken' is a monitor of another, which is never killed"
    printf '%7s' minutes
    printf ' %11s  fds  dumps' "${soaking[@]/%/ kB}"
    echo
    for ((life = 1; life * soak_life_s <= option[minutes] * 60; life++)); do
        grow_crowd 1 healthy spike
        sleep $((soak_life_s - 3))
        end_crowd
        sleep 3
        ((life * soak_life_s % 120 == 0)) || continue
        printf '%7d' $((life * soak_life_s / 60))
        for command in "${soaking[@]}"; do soak_figures "$command"; done
        echo
    done
    end_soak
    stop_processes
}
