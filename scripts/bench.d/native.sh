# shellcheck shell=bash
# What the kernel's sampler and its probes add to the time of a fixed piece of the target's work.

declare scratch reply target_pid watcher_pid

readonly native_pairs=9

# start_native PROFILE: returns once it samples.
start_native() {
    "${root:?}/dist/clrwatch" trace -p "$target_pid" --profile "$1" --duration 0 --format folded \
        >/dev/null 2>"$scratch/watcher.log" &
    watcher_pid=$!
    if [[ $1 == native-alloc ]]; then
        await_lines "$watcher_pid" "$scratch/watcher.log" 'now watching'
    else
        sleep 0.3
    fi
}

# native_case TITLE PROFILE COMMAND: the command answers with its microseconds.
native_case() {
    local pair plain traced
    : >"$scratch/times"
    start_target Unmanaged
    ask_target "$3" 1
    for ((pair = 0; pair < native_pairs; pair++)); do
        ask_target "$3" 1
        plain=$reply
        start_native "$2"
        ask_target "$3" 1
        echo "$plain $reply" >>"$scratch/times"
        stop_watcher
    done
    stop_processes
    read -r plain traced <<<"$(medians "$scratch/times")"
    awk -v title="$1" -v plain="$plain" -v traced="$traced" \
        'BEGIN { printf "%-44s %10d %10d %+9.1f%%\n", title, plain, traced, 100 * (traced / plain - 1) }'
}

bench_native() {
    echo "Microseconds for the same work: medians of $native_pairs runs, taken in turns"
    printf '%-44s %10s %10s %10s\n' work alone traced change
    native_case 'managed code and zlib, under native-cpu' native-cpu 'time-work 200'
    native_case 'only page faults, under native-alloc' native-alloc 'time-mallocs 30 40000000'
    native_case '300 mallocs and frees, under native-alloc' native-alloc 'time-mallocs 300 100'
}
