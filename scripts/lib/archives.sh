# shellcheck shell=bash
# Packs a release as a .tar.gz and a .deb. The same files and SOURCE_DATE_EPOCH give the same bytes.

: "${root:?source common.sh first}"

# It has no address, since the project has none.
readonly maintainer='The clrwatch authors'

# stage BUILD_FOLDER PROGRAM PREFIX: what `cmake --install` gives, with the stripped program.
stage() {
    quietly cmake --install "$1" --prefix "$3" || die "could not install into $3."
    install -m 755 "$2" "$3/bin/clrwatch"
}

# settle FOLDER: takes the builder's umask and clock out of it.
settle() {
    chmod -R u=rwX,go=rX,a-s "$1"
    find "$1" -exec touch --date "@$SOURCE_DATE_EPOCH" {} +
}

# make_tarball BUILD_FOLDER PROGRAM LICENCES VERSION ARCHITECTURE
make_tarball() {
    local name=clrwatch-$4-linux-$5 work=$1/tarball
    rm -rf "$work"
    stage "$1" "$2" "$work/$name"
    cp -R "$3" "$work/$name/share/doc/clrwatch/licences"
    settle "$work"
    tar -C "$work" --create --format=ustar --sort=name --owner=0 --group=0 --numeric-owner "$name" |
        gzip -9n >"$work/$name.tar.gz"
    mv "$work/$name.tar.gz" "$root/dist"
}

# deb_copyright LICENCES: Debian wants them all in one file.
deb_copyright() {
    local file
    cat "$root/LICENSE"
    printf '\nThe program is linked statically with what follows.\n'
    for file in "$1"/*; do
        printf '\n======== %s ========\n\n' "$(basename "$file" .txt)"
        cat "$file"
    done
}

# deb_control VERSION ARCHITECTURE KIB
deb_control() {
    cat <<CONTROL
Package: clrwatch
Version: $1
Architecture: $2
Maintainer: $maintainer
Installed-Size: $3
Section: devel
Priority: optional
Description: watch .NET processes, and dump them when a threshold is crossed
 clrwatch shows and logs the counters of a process on .NET Core 3.1 or later,
 takes a dump, a heap snapshot or a trace when a rule fires, and says which kind
 of leak it has. It is one static program, and needs no .NET SDK.
CONTROL
}

# make_deb BUILD_FOLDER PROGRAM LICENCES VERSION ARCHITECTURE
make_deb() {
    local tree=$1/deb file=clrwatch_$4_$5.deb
    local share=$tree/usr/share
    rm -rf "$tree"
    stage "$1" "$2" "$tree/usr"
    # Debian's zsh looks in site-functions only under /usr/local.
    mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
    gzip -9n "$share/man/man1/clrwatch.1"
    rm "$share/doc/clrwatch/LICENSE"
    deb_copyright "$3" >"$share/doc/clrwatch/copyright"
    printf 'clrwatch (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s <>  %s\n' \
        "$4" "$4" "$maintainer" "$(date --utc --rfc-email --date "@$SOURCE_DATE_EPOCH")" |
        gzip -9n >"$share/doc/clrwatch/changelog.gz"
    mkdir -p "$share/lintian/overrides" "$tree/DEBIAN"
    cat >"$share/lintian/overrides/clrwatch" <<OVERRIDES
# The file is meant to be copied into containers, so it needs no library.
clrwatch: embedded-library
clrwatch: shared-library-lacks-prerequisites
OVERRIDES

    # Counted from the files, since du depends on the file system.
    deb_control "$4" "$5" "$(find "$tree/usr" -printf '%y %s\n' |
        awk '{ kib += $1 == "f" ? int(($2 + 1023) / 1024) : 1 } END { print kib }')" \
        >"$tree/DEBIAN/control"
    (cd "$tree" && find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)
    settle "$tree"
    quietly dpkg-deb --root-owner-group -Zxz --build "$tree" "$1/$file" || die "could not make $file."
    mv "$1/$file" "$root/dist"
}
