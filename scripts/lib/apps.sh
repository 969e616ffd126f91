# shellcheck shell=bash
# Builds the C# apps into $CLRWATCH_DEPS/apps. Needs dotnet.sh.

: "${root:?source common.sh first}"

app_projects() {
    (cd "$root" && shopt -s nullglob && printf '%s\n' examples/*/*.csproj tests/apps/*/*.csproj) |
        sed '/^$/d'
}

# is_for_full_suites PROJECT: these fetch a compiler or a runtime of their own, which is slow.
is_for_full_suites() {
    [[ $1 == */Native*.csproj || $1 == */Solo8.csproj ]]
}

# app_sources_key PROJECT: of its own folder, and of those that it includes files from.
app_sources_key() (
    cd "$root/$(dirname "$1")" || exit
    mapfile -t included < <(sed -n 's|.*Include="\(\.\./.*\)/[^/"]*".*|\1|p' ./*.csproj)
    {
        realpath "$CLRWATCH_DEPS"/sdk/sdk/*
        find . "${included[@]}" \( -name bin -o -name obj \) -prune -o -type f -exec sha256sum {} +
    } | LC_ALL=C sort | sha256sum
)

# publish_app PROJECT: PROJECT is a .csproj, relative to the checkout.
publish_app() {
    local name key output
    name=$(basename "$1" .csproj)
    key=$(app_sources_key "$1")
    output=$CLRWATCH_DEPS/apps/$name
    if stamp_matches "$output" "$key"; then return 0; fi

    say "Building $name"
    # A new folder, because rewriting a mapped assembly would crash an app that still runs.
    rm -rf "$output.new"
    (cd "$root/$(dirname "$1")" &&
        quietly sdk_dotnet publish "$name.csproj" -c Release -o "$output.new" \
            --disable-build-servers) || die "$1 does not build."
    write_stamp "$output.new" "$key"
    rm -rf "$output"
    mv "$output.new" "$output"
}
