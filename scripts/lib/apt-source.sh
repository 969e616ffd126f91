# shellcheck shell=bash
# Fetches the distribution's source packages, without root and without touching apt's own state.

# write_source_lists FOLDER: the machine's sources in either format, turned from deb to deb-src.
write_source_lists() {
    local file main='' parts=''
    eval "$(apt-config shell main Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
    mkdir -p "$1"
    for file in "$main" "$parts"*.list; do
        if [[ -r $file ]]; then sed -nE 's/^\s*deb\s/deb-src /p' "$file"; fi
    done >"$1/one-line.list"
    for file in "$parts"*.sources; do
        if [[ -r $file ]]; then sed -E 's/^Types:.*/Types: deb-src/I' "$file" && printf '\n\n'; fi
    done >"$1/deb822.sources"
}

# fetch_newest CONFIGURATION PACKAGE: a mirror may list a version before it has its files.
fetch_newest() {
    local version
    for version in $(apt-cache -c "$1" showsrc --only-source "$2" | sed -n 's/^Version: //p' | sort -ruV); do
        if quietly apt-get -c "$1" source -qq --only-source "$2=$version"; then return 0; fi
        warn "could not fetch $2 $version; an older version is tried, which may lack fixes."
    done
    return 1
}

# fetch_sources FOLDER PACKAGE...: unpacks each source package into FOLDER/PACKAGE-VERSION.
fetch_sources() {
    local folder=$1 state=$1/apt update_output package
    shift
    mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
    write_source_lists "$state/sources"
    # The hooks would act on the machine's own caches.
    cat >"$state/apt.conf" <<CONF
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "$state/sources";
Dir::State::Lists "$state/lists";
Dir::Cache "$state/cache";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF
    # Third-party repositories often have no sources, so only the download itself decides.
    update_output=$(apt-get -c "$state/apt.conf" update -qq 2>&1 </dev/null) || true
    for package; do
        (cd "$folder" && fetch_newest "$state/apt.conf" "$package") ||
            die "could not fetch the source package $package." "apt-get update said: ${update_output:-nothing}"
    done
}

# source_folder FOLDER PACKAGE: where fetch_sources has put it.
source_folder() {
    find "$1" -mindepth 1 -maxdepth 1 -type d -name "$2-*"
}
