# shellcheck shell=bash
# How often investigate is right about each ailment of the Clinic app, under both GCs.

declare -A option
declare scratch

readonly clinics_at_once=14

# examine GC NAME VERDICT PATTERN: writes a row of the table. Starts are taken in turn, since a
# starting app takes a whole core.
examine() {
    local file=$scratch/$2.$1 pid verdict names outcome=right
    exec {turn}>"$scratch/turn"
    flock "$turn"
    : >"$file.log"
    mkfifo "$file.in"
    TMPDIR=$scratch DOTNET_gcServer=$([[ $1 == server ]] && echo 1 || echo 0) \
        "$CLRWATCH_DEPS/runtimes/${option[runtime]}/dotnet" "$CLRWATCH_DEPS/apps/Clinic/Clinic.dll" "$2" \
        <"$file.in" >>"$file.log" 2>&1 {turn}>&- &
    pid=$!
    exec {input}>"$file.in"
    await_lines "$pid" "$file.log" '^ready '
    exec {turn}>&-
    TMPDIR=$scratch "${root:?}/dist/clrwatch" investigate -p "$pid" -o "$file.json" 2>>"$file.log"
    exec {input}>&-
    wait "$pid"
    verdict=$(jq -r .verdict "$file.json")
    names=$(jq -r '.findings[0].culprit | .holder // empty, .methods[]?.name' "$file.json")
    if [[ $4 != - ]] && ! grep -qE "$4" <<<"$names"; then outcome=unnamed; fi
    if [[ $verdict != "$3" ]]; then outcome=wrong; fi
    printf '%-20s %-12s %-14s %-14s %-8s %s\n' "$2" "$1" "$3" "$verdict" "$outcome" "${names%%$'\n'*}"
}

bench_investigate() {
    local gc name verdict pattern
    need_packages jq
    printf '%-20s %-12s %-14s %-14s %-8s %s\n' ailment GC is verdict outcome names
    for gc in workstation server; do
        while IFS=$'\t' read -r name verdict pattern; do
            while (($(jobs -rp | wc -l) >= clinics_at_once)); do wait -n || true; done
            examine "$gc" "$name" "$verdict" "$pattern" </dev/null &
        done < <("$CLRWATCH_DEPS/runtimes/${option[runtime]}/dotnet" "$CLRWATCH_DEPS/apps/Clinic/Clinic.dll" --list)
    done >>"$scratch/rows"
    wait
    sort "$scratch/rows"
    awk '{ kinds += $5 != "wrong" } $3 != "steady" { ill++; named += $5 == "right" }
        END { printf "The right kind: %d of %d. The holder or the method: %d of %d that are ill.\n", kinds, NR, named, ill }' \
        "$scratch/rows"
}
