# shellcheck shell=bash
# What the analysis of a heap costs: of a snapshot beside dotnet-gcdump, of a dump beside
# dotnet-dump, and as the heap grows.

: "${root:?source common.sh first}"
declare scratch target_pid

# Hoard's commands: arrays of pairs, one linked list, linked lists of 1,000, a dictionary of pairs,
# the same with its entries in another order than their objects, and a LinkedList<T>.
readonly heap_shapes=(bulk chain chains dictionary shuffled ring)

# measure_snapshot clrwatch|dotnet-gcdump SHAPE OBJECTS: on a fresh target; adds to $scratch/TOOL.runs.
measure_snapshot() {
    start_target Hoard
    ask_target "$2 $3"
    local command=("$root/dist/clrwatch" heap -o "$scratch/snapshot.nettrace")
    [[ $1 == clrwatch ]] ||
        command=("$CLRWATCH_DEPS/tools/$1" collect --timeout 600 -o "$scratch/snapshot.gcdump")
    TMPDIR=$scratch DOTNET_ROOT=$CLRWATCH_DEPS/sdk env time --format '%U %S %M %e' \
        --append --output "$scratch/$1.runs" "${command[@]}" -p "$target_pid" \
        </dev/null >"$scratch/snapshot.log" 2>&1 || die "$1 failed." "$(tail "$scratch/snapshot.log")"
    stop_processes
    rm "$scratch"/snapshot.*
}

# heap_case SHAPE OBJECTS TOOL...: the tools take turns, since a machine's speed drifts. Prints each
# one's run of median CPU time among three, and sets $figures to their CPU times and peaks.
heap_case() {
    local tool cpu peak wall
    figures=''
    rm -f "$scratch"/*.runs
    for _ in 1 2 3; do
        for tool in "${@:3}"; do measure_snapshot "$tool" "$1" "$2"; done
    done
    for tool in "${@:3}"; do
        read -r cpu peak wall < <(awk '{ print $1 + $2, $3 * 1024 / 1e6, $4 }' "$scratch/$tool.runs" | sort -n | sed -n 2p)
        printf '%-14s %-10s %9d %8.2f %8.2f %8.0f\n' "$tool" "$1" "$2" "$wall" "$cpu" "$peak"
        figures+="$cpu $peak "
    done
}

compare_snapshots() {
    local figures objects shape
    echo "'clrwatch heap -o FILE.nettrace' and 'dotnet-gcdump collect'"
    printf '%-14s %-10s %9s %8s %8s %8s\n' tool heap objects 'wall s' 'CPU s' 'peak MB'
    for objects in 1000000 2500000 10000000; do heap_case bulk "$objects" clrwatch; done
    for shape in "${heap_shapes[@]}"; do
        heap_case "$shape" 5000000 clrwatch dotnet-gcdump
        awk '{ printf "  %.2f of the CPU time, %.2f of the peak RSS\n",
            $1 / $3, $2 / $4 }' <<<"$figures"
    done
}

# take_hoard_dump COMMAND...: into $scratch/heap.dmp.
take_hoard_dump() {
    local order
    start_target Hoard
    for order; do ask_target "$order"; done
    TMPDIR=$scratch "$root/dist/clrwatch" dump -p "$target_pid" --type heap --overwrite \
        -o "$scratch/heap.dmp" >"$scratch/dump.log" 2>&1 || die "the dump failed." "$(tail "$scratch/dump.log")"
    stop_processes
}

# peak_anonymous_kb COMMAND...: the kernel keeps no peak that leaves mapped files out, so this polls.
peak_anonymous_kb() {
    local status most=0 pattern=$'RssAnon:[ \t]*([0-9]+)'
    "$@" </dev/null >/dev/null 2>&1 &
    while status='' && { read -rd '' status <"/proc/$!/status" || [[ $status =~ $pattern ]]; }; do
        if ((BASH_REMATCH[1] > most)); then most=${BASH_REMATCH[1]}; fi
    done 2>/dev/null
    wait $!
    echo "$most"
}

# dump_case LABEL SHAPE COMMAND...: prints the run of median CPU time among five, and sets $cpu and
# $peak, which is that of anonymous memory.
dump_case() {
    local wall TIMEFORMAT='%3U %3S %3R'
    local -x DOTNET_ROOT=$CLRWATCH_DEPS/sdk
    : >"$scratch/runs"
    for _ in 1 2 3 4 5; do
        { time "${@:3}" </dev/null >"$scratch/dump.log" 2>&1; } 2>>"$scratch/runs" ||
            die "$1 failed." "$(tail "$scratch/dump.log")"
    done
    read -r cpu wall < <(awk '{ print $1 + $2, $3 }' "$scratch/runs" | sort -n | sed -n 3p)
    peak=$(peak_anonymous_kb "${@:3}" | awk '{ print $1 * 1024 / 1e6 }')
    printf '%-14s %-20s %8.2f %8.3f %8.1f\n' "$1" "$2" "$wall" "$cpu" "$peak"
}

compare_dumps() {
    local cpu peak theirs shape millions
    echo "'clrwatch heap DUMP' and dotnet-dump's 'dumpheap -stat' on 5 million objects; memory without mapped files"
    printf '%-14s %-20s %8s %8s %8s\n' tool heap 'wall s' 'CPU s' 'peak MB'
    for shape in "${heap_shapes[@]}"; do
        take_hoard_dump "$shape 5000000"
        dump_case dotnet-dump "$shape" "$CLRWATCH_DEPS/tools/dotnet-dump" analyze "$scratch/heap.dmp" \
            -c 'dumpheap -stat' -c exit
        theirs="$cpu $peak"
        dump_case 'clrwatch --all' "$shape" "$root/dist/clrwatch" heap "$scratch/heap.dmp" --all
        awk '{ printf "  %.3f of the CPU time, %.3f of the memory\n",
            $1 / $3, $2 / $4 }' <<<"$cpu $peak $theirs"
        dump_case clrwatch "$shape" "$root/dist/clrwatch" heap "$scratch/heap.dmp"
        awk '{ printf "  %.3f of the CPU time\n", $1 / $2 }' <<<"$cpu $theirs"
    done
    # Each session is two objects of 548 bytes together, which brings the mean to 80.
    for millions in 5 20 50; do
        take_hoard_dump "bulk $((millions * 790000))" "sessions $((millions * 105000))"
        dump_case clrwatch "$millions million, $(($(stat --format %s "$scratch/heap.dmp") / 1000000)) MB" \
            "$root/dist/clrwatch" heap "$scratch/heap.dmp"
    done
    rm "$scratch/heap.dmp"
}

bench_heap() {
    local tool
    need_packages time
    for tool in dotnet-gcdump dotnet-dump; do
        [[ -x $CLRWATCH_DEPS/tools/$tool ]] || die "there is no $tool." "Run scripts/setup."
    done
    compare_snapshots
    echo
    compare_dumps
}
