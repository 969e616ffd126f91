# shellcheck shell=bash
# Gathers the licences of what a release links in, each from the package that its code comes from.
# Needs apt-source.sh.

# source_licence SOURCES PACKAGE FILE...: prints those files of an unpacked source package.
source_licence() {
    local file
    for file in "${@:3}"; do
        cat "$(source_folder "$1" "$2")/$file" || die "the source of $2 has no $file."
    done
}

# excerpt FILE SED_SCRIPT: fails if that prints nothing.
excerpt() {
    sed -n "$2" "$1" | grep '' || die "$1 does not have the licence where it was expected."
}

# Debian's file is about all of undici, of which llhttp is a part.
llhttp_licence() {
    local file=/usr/share/doc/node-llhttp/copyright
    excerpt "$file" '/^Files:.* llhttp\//,/^$/{/^Copyright:/,/^License:/{/^License:/!p}}'
    echo
    excerpt "$file" '/^ Permission is hereby granted/,/^$/s/^ \.\?//p'
}

# libgcc_licence GCC
libgcc_licence() {
    cat <<TEXT
libgcc is Copyright (C) Free Software Foundation, Inc. It is under version 3 or
later of the GNU General Public License (/usr/share/common-licenses/GPL-3 on
Debian), with this exception:

TEXT
    excerpt "/usr/share/doc/gcc-$("$1" -dumpversion)-base/copyright" \
        '/^GCC RUNTIME LIBRARY EXCEPTION/,/^requirements of the license of GCC/p'
}

# gather_licences SOURCES GCC FOLDER
gather_licences() {
    mkdir -p "$3"
    # shellcheck disable=SC2016 # The $ is sed's.
    if [[ -n $(source_folder "$1" musl) ]]; then
        source_licence "$1" musl COPYRIGHT
    else
        excerpt /usr/share/doc/musl-dev/copyright '/^Files:/,$p'
    fi >"$3/musl.txt"
    source_licence "$1" libuv1 LICENSE >"$3/libuv.txt"
    # Later versions keep apart the notices of what libuv has borrowed.
    if [[ -f $(source_folder "$1" libuv1)/LICENSE-extra ]]; then
        source_licence "$1" libuv1 LICENSE-extra >>"$3/libuv.txt"
    fi
    source_licence "$1" ncurses COPYING >"$3/ncurses.txt"
    source_licence "$1" msgpack-c COPYING NOTICE LICENSE_1_0.txt >"$3/msgpack-c.txt"
    source_licence "$1" cjson LICENSE >"$3/cjson.txt"
    excerpt "$(source_folder "$1" zlib)/zlib.h" '/^  Copyright (C)/,/madler@/p' >"$3/zlib.txt"
    excerpt /usr/include/uthash.h '2,/^\*\//{/^\*\//!p}' >"$3/uthash.txt"
    llhttp_licence >"$3/llhttp.txt"
    libgcc_licence "$2" >"$3/libgcc.txt"
}
