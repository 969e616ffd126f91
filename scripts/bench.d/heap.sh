# shellcheck shell=bash
# What a heap snapshot with its analysis costs, beside dotnet-gcdump, and as the heap grows.

: "${root:?source common.sh first}"
declare scratch target_pid

# measure_snapshot clrwatch|dotnet-gcdump SHAPE OBJECTS: on a fresh target; adds to $scratch/runs.
measure_snapshot() {
    start_target Hoard
    ask_target "$2 $3"
    local command=("$root/dist/clrwatch" heap -o "$scratch/snapshot.nettrace")
    [[ $1 == clrwatch ]] ||
        command=("$CLRWATCH_DEPS/tools/$1" collect --timeout 600 -o "$scratch/snapshot.gcdump")
    TMPDIR=$scratch DOTNET_ROOT=$CLRWATCH_DEPS/sdk env time --format '%U %S %M %e' \
        --append --output "$scratch/runs" "${command[@]}" -p "$target_pid" \
        </dev/null >"$scratch/snapshot.log" 2>&1 || die "$1 failed." "$(tail "$scratch/snapshot.log")"
    stop_processes
    rm "$scratch"/snapshot.*
}

# heap_case TOOL SHAPE OBJECTS: prints the run of median CPU time among three, and sets $cpu and $peak.
heap_case() {
    local wall
    : >"$scratch/runs"
    for _ in 1 2 3; do measure_snapshot "$@"; done
    read -r cpu peak wall < <(awk '{ print $1 + $2, $3 * 1024 / 1e6, $4 }' "$scratch/runs" | sort -n | sed -n 2p)
    printf '%-14s %-6s %9d %8.2f %8.2f %8.0f\n' "$@" "$wall" "$cpu" "$peak"
}

bench_heap() {
    local cpu peak objects ours
    need_packages time
    [[ -x $CLRWATCH_DEPS/tools/dotnet-gcdump ]] || die "there is no dotnet-gcdump." "Run scripts/setup."
    echo "'clrwatch heap -o FILE.nettrace' and 'dotnet-gcdump collect'; bulk is arrays of pairs, chain a linked list"
    printf '%-14s %-6s %9s %8s %8s %8s\n' tool heap objects 'wall s' 'CPU s' 'peak MB'
    for objects in 1000000 2500000 5000000 10000000; do
        heap_case clrwatch bulk "$objects"
        if ((objects == 5000000)); then ours="$cpu $peak"; fi
    done
    heap_case clrwatch chain 5000000
    heap_case dotnet-gcdump bulk 5000000
    awk '{ printf "At 5 million: %.2f of the CPU time (limit 0.33), %.2f of the peak RSS (limit 0.50)\n",
        $1 / $3, $2 / $4 }' <<<"$ours $cpu $peak"
}
