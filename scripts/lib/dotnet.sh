# shellcheck shell=bash
# Finds or installs .NET, and links it into $CLRWATCH_DEPS. Needs packages.sh.

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true
# A minimal machine has no ICU.
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

readonly oldest_sdk=8 newest_sdk=10
# The runtime that conda-forge lacks, and that is put together from NuGet's runtime packs.
readonly packed_runtime=11.0.0

# The tests run a web app on the long-term releases and on the newest.
needs_aspnet() {
    [[ $1 == 8 || $1 == 10 || $1 == 11 ]]
}

# has_runtime DOTNET_ROOT MAJOR
has_runtime() {
    [[ -x $1/dotnet ]] || return 1
    compgen -G "$1/shared/Microsoft.NETCore.App/$2.*/libcoreclr.so" >/dev/null || return 1
    ! needs_aspnet "$2" || compgen -G "$1/shared/Microsoft.AspNetCore.App/$2.*" >/dev/null
}

# has_sdk DOTNET_ROOT
has_sdk() {
    local sdk version
    [[ -x $1/dotnet ]] || return 1
    for sdk in "$1"/sdk/[0-9]*/dotnet.dll; do
        version=${sdk#"$1/sdk/"}
        if [[ -f $sdk ]] && ((${version%%.*} >= oldest_sdk)); then return 0; fi
    done
    return 1
}

# The host is asked, because what is on PATH may be a wrapper far from its root.
root_on_path() {
    have dotnet || return 0
    dotnet --list-runtimes 2>/dev/null |
        sed -n 's|^Microsoft\.NETCore\.App .* \[\(.*\)/shared/[^/]*\]$|\1|p' | tail -n 1
}

# install_from_conda PREFIX SPEC
install_from_conda() {
    local conda
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        say "Installing $2 from conda-forge"
        rm -rf "$1"
        quietly "$conda" create --yes --prefix "$1" \
            --override-channels --channel conda-forge "$2"
        return
    done
    return 1
}

# Ubuntu has some versions of .NET; Debian has none.
install_from_distribution() {
    prepare_apt && [[ $(apt-cache show "$1" 2>/dev/null) == *"Package: $1"* ]] &&
        install_packages "$1"
}

# link_if LINK DOTNET_ROOT CHECK [ARGUMENT]
link_if() {
    [[ -n $2 ]] && "$3" "$2" "${@:4}" || return 1
    mkdir -p "$(dirname "$1")"
    ln -sfnT "$2" "$1"
}

# provide LINK CONDA_SPEC PACKAGE CHECK [ARGUMENT]: tries PATH, conda-forge, the distribution.
provide() {
    local link=$1 spec=$2 package=$3 check=("${@:4}")
    local prefix=$CLRWATCH_DEPS/conda/${spec/=/-}
    "${check[0]}" "$link" "${check[@]:1}" && return
    link_if "$link" "$(root_on_path)" "${check[@]}" && return
    link_if "$link" "$prefix/lib/dotnet" "${check[@]}" && return
    install_from_conda "$prefix" "$spec" &&
        link_if "$link" "$prefix/lib/dotnet" "${check[@]}" && return
    install_from_distribution "$package" && link_if "$link" /usr/lib/dotnet "${check[@]}" && return
    # A link that leads nowhere useful would make the tests fail instead of skip.
    if [[ -L $link ]]; then rm "$link"; fi
    return 1
}

# provide_runtime MAJOR: makes runtimes/MAJOR.
provide_runtime() {
    local version=$1.0 spec=dotnet-runtime package=dotnet-runtime
    if [[ $1 == 3 ]]; then version=3.1; fi
    if needs_aspnet "$1"; then spec=dotnet-aspnetcore package=aspnetcore-runtime; fi
    provide "$CLRWATCH_DEPS/runtimes/$1" "$spec=$version" "$package-$version" has_runtime "$1"
}

# Makes sdk/.
provide_sdk() {
    local major
    provide "$CLRWATCH_DEPS/sdk" "dotnet-sdk=$newest_sdk.0" "dotnet-sdk-$newest_sdk.0" has_sdk && return
    for ((major = newest_sdk - 1; major >= oldest_sdk; major--)); do
        install_from_distribution "dotnet-sdk-$major.0" &&
            link_if "$CLRWATCH_DEPS/sdk" /usr/lib/dotnet has_sdk && return
    done
    return 1
}

# how_to_get WHAT
how_to_get() {
    echo "Put a dotnet with $1 on PATH, or micromamba, mamba or conda, which can fetch it."
}

sdk_dotnet() {
    DOTNET_ROOT=$CLRWATCH_DEPS/sdk "$CLRWATCH_DEPS/sdk/dotnet" "$@"
}

# download_packs FOLDER VERSION PACKAGE...: unpacks each as FOLDER/packs/package/VERSION.
download_packs() {
    local packages
    printf -v packages '%s;' "${@:3}"
    mkdir -p "$1"
    cat >"$1/packs.csproj" <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net\$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
  </PropertyGroup>
  <ItemGroup>
    <PackageDownload Include="$packages" Version="[$2]" />
  </ItemGroup>
</Project>
END
    (cd "$1" && quietly sdk_dotnet restore --packages packs --disable-build-servers)
}

# lay_out_packs PACKS DOTNET_ROOT VERSION. The SDK's `dotnet` only loads the newest libhostfxr.so.
lay_out_packs() {
    local framework pack core=$2/shared/Microsoft.NETCore.App/$3
    for framework in Microsoft.NETCore.App Microsoft.AspNetCore.App; do
        pack=$1/${framework,,}.runtime.linux-x64/$3/runtimes/linux-x64
        mkdir -p "$2/shared/$framework/$3" &&
            find "$pack" -maxdepth 3 -type f -exec mv -t "$2/shared/$framework/$3" {} + || return
    done
    mkdir -p "$2/host/fxr/$3" && mv "$core/libhostfxr.so" "$2/host/fxr/$3" &&
        chmod -R a+rX "$2" && chmod 755 "$core/createdump" && cp "$CLRWATCH_DEPS/sdk/dotnet" "$2"
}

# Makes runtimes/MAJOR for $packed_runtime. Needs sdk/.
provide_packed_runtime() {
    local major=${packed_runtime%%.*} status=0
    local folder=$CLRWATCH_DEPS/runtimes/$major work=$CLRWATCH_DEPS/packs
    has_runtime "$folder" "$major" && return
    link_if "$folder" "$(root_on_path)" has_runtime "$major" && return
    [[ $(uname -m) == x86_64 ]] || return 1
    say "Installing .NET $packed_runtime from NuGet"
    rm -rf "$folder" "$work"
    download_packs "$work" "$packed_runtime" Microsoft.{NETCore,AspNetCore}.App.Runtime.linux-x64 &&
        lay_out_packs "$work/packs" "$work/root" "$packed_runtime" &&
        mkdir -p "$CLRWATCH_DEPS/runtimes" && mv "$work/root" "$folder" || status=1
    rm -rf "$work"
    return "$status"
}

# provide_tool NAME [PACKAGE [OPTION...]]: makes tools/NAME.
provide_tool() {
    if [[ -x $CLRWATCH_DEPS/tools/$1 ]]; then return 0; fi
    say "Installing $1"
    # Away from the caller's folder, whose project or global.json would have a say.
    (cd "$CLRWATCH_DEPS" && quietly sdk_dotnet tool install --tool-path tools "${2-$1}" "${@:3}")
}
