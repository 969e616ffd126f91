# shellcheck shell=bash
# Sourced first by every script: strict mode, where things are, messages.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CLRWATCH_DEPS=$(realpath -m "${CLRWATCH_DEPS:-$root/.deps}")
export CLRWATCH_DEPS

# c_files: every C source and header in the checkout, relative to it.
c_files() {
    find "$root" \( -path "$root/.*" -o -path "$root/build*" -o -path "$root/dist" \) -prune \
        -o -name '*.[ch]' -printf '%P\n' | LC_ALL=C sort
}

say() {
    printf '==> %s\n' "$*" >&2
}

warn() {
    printf 'warning: %s\n' "$*" >&2
}

# die CAUSE [REMEDY...]
die() {
    printf 'error: %s\n' "$1" >&2
    shift
    if (($#)); then printf '%s\n' "$@" >&2; fi
    exit 1
}

# usage STATUS: prints the comment at the top of the running script, and exits.
usage() {
    local text
    text=$(sed -n '2,/^[^#]\|^$/s/^# \?//p' "$0")
    if (($1 == 0)); then echo "$text"; else echo "$text" >&2; fi
    exit "$1"
}

have() {
    command -v "$1" >/dev/null
}

# quietly PROGRAM...: shows the output only if the program fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1 </dev/null) || status=$?
    if ((status)); then tail -n 60 <<<"$output" >&2; fi
    return "$status"
}

# lock NAME: waits until no other script is writing that part of $CLRWATCH_DEPS.
lock() {
    mkdir -p "$CLRWATCH_DEPS"
    exec 9>"$CLRWATCH_DEPS/$1.lock"
    flock --nonblock 9 || { say "Waiting for another run to finish with $1" && flock 9; }
}

unlock() {
    flock --unlock 9
    exec 9>&-
}

# stamp_matches FOLDER KEY: was FOLDER built, to the end, from the inputs that KEY stands for?
stamp_matches() {
    [[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]
}

write_stamp() {
    echo "$2" >"$1/.stamp"
}
