# shellcheck shell=bash
# Builds the libraries against musl, since the distribution's archives only link with glibc.
# Needs apt-source.sh, licences.sh, and select_toolchain from toolchain.sh.
# shellcheck disable=SC2154 # select_toolchain sets them.

: "${root:?source common.sh first}"

readonly release_cflags="-fPIE -fstack-protector-strong -fstack-clash-protection \
-ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables"

# Compiled in, for machines that have no terminfo.
readonly fallback_terminals=xterm-256color,xterm,tmux-256color,screen-256color,screen,linux,vt100

# build_libuv SOURCE
build_libuv() {
    # Newer versions include kernel headers, which musl-gcc does not see.
    local kernel=$1/kernel-headers
    mkdir "$kernel"
    ln -s "${kernel_headers[@]}" "$kernel"

    quietly cmake -S "$1" -B "$1/out" "${cmake_toolchain[@]}" -DCMAKE_BUILD_TYPE=MinSizeRel \
        -DCMAKE_C_FLAGS="$release_cflags -idirafter '$kernel' '-ffile-prefix-map=$1=libuv'" \
        -DBUILD_TESTING=OFF
    quietly cmake --build "$1/out" --target uv_a --parallel "$(nproc)"

    # By hand, because the archive's name and its .pc file differ from version to version.
    cp "$1"/out/libuv*.a "$sysroot/lib/libuv.a"
    cp -R "$1"/include/uv* "$sysroot/include"
    describe_library libuv uv "${1##*-}"
}

# build_ncurses SOURCE
build_ncurses() (
    cd "$1" || exit
    quietly ./configure "${configure_toolchain[@]}" CC="$cc" CFLAGS="-std=gnu17 -Os $release_cflags" \
        --enable-widec --disable-db-install --disable-stripping \
        --without-shared --without-debug --without-ada --without-cxx --without-cxx-binding \
        --without-gpm --without-manpages --without-progs --without-tests \
        --with-fallbacks="$fallback_terminals" \
        --with-default-terminfo-dir=/usr/share/terminfo \
        --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo
    quietly make -C include
    quietly make -C ncurses -j"$(nproc)" libs

    cp lib/libncursesw.a "$sysroot/lib"
    cp include/{curses,ncurses_dll,term,termcap,unctrl}.h "$sysroot/include"
    ln -s curses.h "$sysroot/include/ncurses.h"
    describe_library ncursesw ncursesw "${1##*-}"
)

# build_msgpack SOURCE
build_msgpack() {
    quietly cmake -S "$1" -B "$1/out" "${cmake_toolchain[@]}" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS="$release_cflags '-ffile-prefix-map=$1=msgpack-c'" \
        -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_INSTALL_PREFIX="$1/installed" \
        -DBUILD_SHARED_LIBS=OFF -DMSGPACK_ENABLE_SHARED=OFF -DMSGPACK_ENABLE_STATIC=ON \
        -DMSGPACK_BUILD_TESTS=OFF -DMSGPACK_BUILD_EXAMPLES=OFF
    quietly cmake --build "$1/out" --target install --parallel "$(nproc)"

    # The archive is libmsgpackc.a up to version 5, and libmsgpack-c.a from 6.
    cp "$1"/out/libmsgpack*.a "$sysroot/lib/libmsgpack-c.a"
    cp -R "$1"/installed/include/msgpack* "$sysroot/include"
    describe_library msgpack-c msgpack-c "${1##*-}"
}

# build_cjson SOURCE
build_cjson() (
    local flags
    read -ra flags <<<"$release_cflags"
    cd "$1" || exit
    quietly "$cc" -Os -DNDEBUG "${flags[@]}" -c cJSON.c
    quietly "${cross}ar" rcs "$sysroot/lib/libcjson.a" cJSON.o

    mkdir "$sysroot/include/cjson"
    cp cJSON.h "$sysroot/include/cjson"
    describe_library libcjson cjson "${1##*-}"
)

# build_zlib SOURCE: without its functions for files.
build_zlib() (
    local flags
    read -ra flags <<<"$release_cflags"
    cd "$1" || exit
    quietly "$cc" -Os -DNDEBUG "${flags[@]}" -c {adler32,crc32,deflate,inffast,inflate,inftrees}.c \
        {compress,trees,uncompr,zutil}.c
    quietly "${cross}ar" rcs "$sysroot/lib/libz.a" ./*.o

    cp zlib.h zconf.h "$sysroot/include"
    describe_library zlib z "${1##*-}"
)

# build_llhttp FOLDER: from the sources that node-llhttp installs.
build_llhttp() (
    local flags
    read -ra flags <<<"$release_cflags"
    mkdir "$1" && cd "$1" || exit
    cp /usr/share/llhttp/{llhttp,api,http}.c /usr/share/include/llhttp/llhttp.h .
    quietly "$cc" -Os -DNDEBUG "${flags[@]}" -I. -c llhttp.c api.c http.c
    quietly "${cross}ar" rcs "$sysroot/lib/libllhttp.a" llhttp.o api.o http.o

    cp llhttp.h "$sysroot/include"
    describe_library libllhttp llhttp "$(dpkg-query --show --showformat '${Version}' node-llhttp)"
)

# describe_library MODULE LIBRARY VERSION: writes its pkg-config file. It names no folders, since
# CMake splits those at spaces: scripts/release passes them.
describe_library() {
    cat >"$sysroot/lib/pkgconfig/$1.pc" <<PC
Name: $1
Description: $1, static, for musl
Version: $3
Libs: -l$2
PC
}

# Changes with this recipe, and when the distribution's packages do.
sysroot_key() {
    {
        cat "$root"/scripts/lib/{sysroot,toolchain,licences}.sh
        "${cross}gcc" --version
        dpkg-query --show musl-dev libuv1 libuv1t64 libmsgpack-dev ncurses-bin uthash-dev \
            libcjson-dev zlib1g-dev node-llhttp 2>/dev/null || true
    } | sha256sum
}

provide_sysroot() {
    local key work=$sysroot/work
    key=$(sysroot_key)
    if stamp_matches "$sysroot" "$key"; then return 0; fi

    say "Building libuv, ncurses, msgpack-c, cJSON, zlib and llhttp for musl on $architecture"
    rm -rf "$sysroot"
    mkdir -p "$work" "$sysroot/include" "$sysroot/lib/pkgconfig"
    fetch_sources "$work" libuv1 ncurses msgpack-c cjson zlib ${cross:+musl}
    gather_licences "$work" "${cross}gcc" "$sysroot/licences"
    if [[ -n $cross ]]; then build_musl "$(source_folder "$work" musl)" "$release_cflags"; fi
    build_libuv "$(source_folder "$work" libuv1)"
    build_ncurses "$(source_folder "$work" ncurses)"
    build_msgpack "$(source_folder "$work" msgpack-c)"
    build_cjson "$(source_folder "$work" cjson)"
    build_zlib "$(source_folder "$work" zlib)"
    build_llhttp "$work/llhttp"
    # Copied, because /usr/include would bring glibc's headers along.
    ln -s "${kernel_headers[@]}" "$sysroot/include"
    cp /usr/include/ut{array,hash,list,ringbuffer,stack,string}.h "$sysroot/include"
    rm -rf "$work"
    write_stamp "$sysroot" "$key"
}
