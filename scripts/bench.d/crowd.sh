# shellcheck shell=bash
# Any number of Shops, under a name of their own, so that clrwatch attaches to nothing else.

declare -A option
declare scratch

crowd=()

prepare_crowd() {
    crowd_name=Crowd$$
    mkdir -p "$scratch/crowd"
    cp "$CLRWATCH_DEPS/apps/Shop/Shop.dll" "$scratch/crowd/$crowd_name.dll"
    cp "$CLRWATCH_DEPS/apps/Shop/Shop.runtimeconfig.json" "$scratch/crowd/$crowd_name.runtimeconfig.json"
}

# grow_crowd COUNT [SCENARIO]: starts that many more Shops.
grow_crowd() {
    local version started
    version=$(runtime_version)
    : >"$scratch/crowd.log"
    for ((started = 0; started < $1; started++)); do
        TMPDIR=$scratch "$CLRWATCH_DEPS/runtimes/${option[runtime]}/dotnet" --fx-version "$version" \
            "$scratch/crowd/$crowd_name.dll" "${@:2}" <>"$scratch/commands" >>"$scratch/crowd.log" 2>&1 &
        crowd+=("$!")
    done
    await_lines "$!" "$scratch/crowd.log" '^ready ' "$1"
}

end_crowd() {
    ((${#crowd[@]})) || return 0
    { kill -KILL "${crowd[@]}" && wait "${crowd[@]}"; } 2>/dev/null || true
    crowd=()
}
