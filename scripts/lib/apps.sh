# shellcheck shell=bash
# Builds the C# apps into $CLRWATCH_DEPS/apps. Needs dotnet.sh.

: "${root:?source common.sh first}"

app_projects() {
    (cd "$root" && shopt -s nullglob && printf '%s\n' examples/*/*.csproj tests/apps/*/*.csproj) |
        sed '/^$/d'
}

# One key for all the apps, since a project may take files from outside its folder.
app_sources_key() {
    {
        realpath "$CLRWATCH_DEPS"/sdk/sdk/*
        find "$root/examples" "$root/tests" \( -name bin -o -name obj \) -prune -o -type f \
            \( -name '*.cs' -o -name '*.csproj' -o -name '*.props' -o -name '*.targets' \
            -o -name '*settings*.json' -o -name '*config*.json' -o -iname '*.config' \) \
            -exec sha256sum {} +
    } | LC_ALL=C sort | sha256sum
}

# publish_app PROJECT: PROJECT is a .csproj, relative to the checkout.
publish_app() {
    local name key output
    name=$(basename "$1" .csproj)
    key=$(app_sources_key)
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
