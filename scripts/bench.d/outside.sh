# shellcheck shell=bash
# How long the target stands still for a snapshot or a dump, by its own clock, with each source.

: "${root:?source common.sh first}"
declare scratch target_pid reply

# pause_case LABEL FILLING RUNS ARGUMENT...: prints the run of median pause, each on a fresh target.
pause_case() {
    local run before collections
    : >"$scratch/runs"
    for ((run = 0; run < $3; run++)); do
        start_target Hoard
        ask_target "$2"
        ask_target watch-pauses
        ask_target gen2 1
        collections=$reply
        ask_target pause
        before=$(target_rss)
        TMPDIR=$scratch "$root/dist/clrwatch" "${@:4}" -p "$target_pid" --overwrite \
            >"$scratch/pause.log" 2>&1 || die "$1 failed." "$(tail "$scratch/pause.log")"
        ask_target gen2 0.1
        collections=$((reply - collections))
        ask_target pause
        echo "$reply $collections $(($(target_rss) - before))" >>"$scratch/runs"
        stop_processes
    done
    sort -n "$scratch/runs" | sed -n "$((($3 + 1) / 2))p" |
        awk -v label="$1" '{ printf "%-44s %9d %10d %12.2f\n", label, $1, $2, $3 / 1e6 }'
}

bench_outside() {
    local source dump=(dump -o "$scratch/pause.dmp")
    printf '%-44s %9s %10s %12s\n' '' 'pause ms' 'gen 2 GCs' 'RSS added MB'
    for source in runtime memory; do
        pause_case "heap of 5 million objects, $source" 'bulk 5000000' 3 heap --source "$source"
    done
    for source in runtime memory; do
        pause_case "dump of 1 GB, $source" 'sessions 1800000' 3 "${dump[@]}" --source "$source"
    done
    pause_case 'dump of 2,000 threads, runtime' 'threads 2000' 1 "${dump[@]}" --type heap
    pause_case 'dump of 2,000 threads, memory' 'threads 2000' 3 "${dump[@]}" --source memory
}
