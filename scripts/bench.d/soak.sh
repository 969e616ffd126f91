# shellcheck shell=bash
# monitor, collect and serve at 0.05 s for a long time, while their target restarts and is dumped.

: "${root:?source common.sh first}"
declare -A option
declare scratch crowd_name

readonly soak_life_s=30

soak_tmux() {
    tmux -S "$scratch/tmux" "$@"
}

# start_soaking COMMAND OPTION...: in a terminal of its own. Each dump is counted and deleted.
start_soaking() {
    local hook="echo >>'$scratch/$1.dumps'; rm \"\${CLRWATCH_PATH%.dmp}\".*"
    : >"$scratch/$1.dumps"
    TMPDIR=$scratch soak_tmux new-session -d -s "$1" -x 120 -y 40 "$root/dist/clrwatch" "$@" \
        -n "$crowd_name" --follow --refresh-interval 0.05 --counters System.Runtime,clrwatch \
        --dump-when 'heap > 150MB' --dump-type mini --max-dumps 100000 --dump-dir "$scratch/$1" --exec "$hook"
}

# Prints its resident kB, descriptors and dumps so far. Call it while there is no target.
soak_figures() {
    local pid descriptors
    pid=$(soak_tmux display-message -p -t "$1" '#{pane_pid}')
    [[ -d /proc/$pid/fd && -n $pid ]] || die "$1 has ended."
    descriptors=("/proc/$pid"/fd/*)
    printf ' %9d %4d %6d' "$(awk '/^VmRSS:/ { print $2 }' "/proc/$pid/status")" "${#descriptors[@]}" \
        "$(wc -l <"$scratch/$1.dumps")"
}

bench_soak() {
    local life command soaking=(monitor collect serve)
    need_packages tmux
    prepare_crowd
    start_soaking monitor --record "$scratch/soak.clrw"
    start_soaking collect -o /dev/null
    start_soaking serve --listen 0 --record "$scratch/soak"
    echo "At 0.05 s, on a 'Shop healthy spike' that is killed every $soak_life_s s; read between its lives"
    printf '%7s' minutes
    printf ' %9s  fds  dumps' "${soaking[@]/%/ kB}"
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
    soak_tmux kill-server
}
