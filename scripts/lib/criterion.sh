# shellcheck shell=bash
# Runs a Criterion program and counts what happened. Criterion's own summary will not do: it calls
# a test that leaks passed, and one that a filter left out skipped.

shopt -s extglob

# Without these a leak passes, and undefined behaviour comes with no stack.
export ASAN_OPTIONS=abort_on_error=1${ASAN_OPTIONS:+:$ASAN_OPTIONS}
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}

passed=0
failed=()
skipped=()

# select_tests PROGRAM WANTED UNWANTED: prints each suite/test that only the first pattern matches.
select_tests() {
    local listing first second suite
    listing=$(LC_ALL=C "$1" --list) || die "$1 cannot list its tests."
    while read -r first second _; do
        if [[ $first == *: ]]; then
            suite=${first%:}
        elif [[ -n $second && $suite/$second == @($2) && $suite/$second != @($3) ]]; then
            echo "$suite/$second"
        fi
    done <<<"$listing"
}

# tally REPORT LOG TEST...: adds the outcomes of those tests to $passed, $failed and $skipped.
tally() {
    local report=$1 log=$2 line name reason
    local result='^(ok|not ok) - ([^ :]+)::([^ ]+) *(.*)$'
    local -A wanted=() reported=() crashes=()
    for name in "${@:3}"; do wanted[$name]=1; done

    # A leak or a crash in teardown shows only in the log.
    while read -r name; do
        crashes[$name]=$((${crashes[$name]:-0} + 1))
    done < <(sed -nE 's|.*The test .(\w+)::(\w+). .* during its setup or teardown.*|\1/\2|p' "$log")

    while IFS= read -r line; do
        [[ $line =~ $result ]] || continue
        name=${BASH_REMATCH[2]}/${BASH_REMATCH[3]} reason=${BASH_REMATCH[4]}
        [[ -n ${wanted[$name]-} ]] || continue
        reported[$name]=1
        if [[ $line == not* ]]; then
            failed+=("$name $reason")
        elif ((${crashes[$name]:-0})); then
            crashes[$name]=$((${crashes[$name]} - 1))
            failed+=("$name leaked, or crashed in its setup or teardown")
        elif [[ $reason == '# SKIP'* ]]; then
            skipped+=("$name:${reason#'# SKIP'}")
        else
            passed=$((passed + 1))
        fi
    done <"$report"

    for name in "${@:3}"; do
        [[ -n ${reported[$name]-} ]] || failed+=("$name gave no result")
    done
}

# run_tests PROGRAM JOBS WANTED UNWANTED
run_tests() {
    local program=$1 selection names status=0 failed_before=${#failed[@]}
    selection=$(select_tests "$program" "$3" "$4") || exit
    [[ -n $selection ]] || return 0
    mapfile -t names <<<"$selection"

    say "Running ${program##*/}"
    : >"$program.tap"
    # "Wanted and not unwanted", in a pattern language that has no "and".
    "$program" --jobs "$2" --tap="$program.tap" --filter "!(!($3)|$4)" </dev/null 2>&1 |
        tee "$program.log" || status=$?
    tally "$program.tap" "$program.log" "${names[@]}"
    if ((status && ${#failed[@]} == failed_before)); then
        failed+=("${program##*/} exited with $status")
    fi
}
