# shellcheck shell=bash
# One target and one watcher at a time, in a scratch folder that goes when the script ends.

: "${root:?source common.sh first}"
declare -A option

target_pid=''
watcher_pid=''

open_scratch() {
    [[ -x $root/dist/clrwatch ]] || die "there is no dist/clrwatch." "Run scripts/release."
    [[ -d $CLRWATCH_DEPS/runtimes/${option[runtime]} ]] ||
        die ".NET ${option[runtime]} is not set up." "Run scripts/setup --full."
    scratch=$(mktemp -d)
    trap 'end_soak; stop_processes; end_crowd; rm -rf "$scratch"' EXIT
    mkfifo "$scratch/commands"
}

runtime_version() {
    local major=${option[runtime]}
    local found=("$CLRWATCH_DEPS/runtimes/$major/shared/Microsoft.NETCore.App/$major".*)
    basename "${found[0]}"
}

# await_lines PID FILE PATTERN [COUNT]: PID is to write that many matching lines to FILE.
await_lines() {
    local deadline=$((SECONDS + 120))
    until (($(grep -cE "$3" "$2") >= ${4:-1})); do
        if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
            (($(grep -cE "$3" "$2") >= ${4:-1})) ||
                die "process $1 never printed '$3'." "$(tail "$scratch"/*.log)"
        fi
        sleep 0.05
    done
}

# start_target APP [ARGUMENT...]
start_target() {
    : >"$scratch/target.log"
    TMPDIR=$scratch "$CLRWATCH_DEPS/runtimes/${option[runtime]}/dotnet" --fx-version "$(runtime_version)" \
        "$CLRWATCH_DEPS/apps/$1/$1.dll" "${@:2}" <"$scratch/commands" >>"$scratch/target.log" 2>&1 &
    target_pid=$!
    exec {commands}>"$scratch/commands"
    replies=0
    await_lines "$target_pid" "$scratch/target.log" '^ready '
}

# ask_target COMMAND [SECONDS]: sets $reply. Stays off the CPU for SECONDS before it looks for it.
ask_target() {
    local shape='^(ok|[0-9]+)$'
    echo "$1" >&"$commands"
    sleep "${2:-0}"
    await_lines "$target_pid" "$scratch/target.log" "$shape" $((++replies))
    # shellcheck disable=SC2034
    reply=$(grep -E "$shape" "$scratch/target.log" | tail -n 1)
}

target_rss() {
    awk '/^VmRSS:/ { printf "%.0f\n", $2 * 1024 }' "/proc/$target_pid/status"
}

# start_watcher OPTION...: returns once its rule is armed.
start_watcher() {
    : >"$scratch/watcher.log"
    TMPDIR=$scratch "$root/dist/clrwatch" watch -p "$target_pid" --format jsonl \
        --dump-dir "$scratch/dumps" "$@" >>"$scratch/watcher.log" 2>&1 {commands}>&- &
    watcher_pid=$!
    await_lines "$watcher_pid" "$scratch/watcher.log" '"armed"'
}

# A dump that is under way is finished first.
stop_watcher() {
    [[ -n $watcher_pid ]] || return 0
    kill "$watcher_pid" 2>/dev/null || true
    wait "$watcher_pid" || true
    watcher_pid=''
}

stop_processes() {
    stop_watcher
    [[ -n $target_pid ]] || return 0
    exec {commands}>&-
    kill "$target_pid" 2>/dev/null || true
    wait "$target_pid" || true
    target_pid=''
    rm -rf "$scratch/dumps"
}
