# shellcheck shell=bash
# The compiler for a release: the distribution's musl-gcc, or a cross compiler on a musl built here.

native_architecture() {
    dpkg --print-architecture
}

# select_toolchain ARCHITECTURE: the machine's own, or arm64.
# shellcheck disable=SC2034 # sysroot.sh and scripts/release use them.
select_toolchain() {
    architecture=$1
    sysroot=$CLRWATCH_DEPS/musl-$architecture
    if [[ $architecture == "$(native_architecture)" ]]; then
        local multiarch
        multiarch=$(gcc -print-multiarch)
        cross=''
        cc=musl-gcc
        libc_folder=/usr/lib/${multiarch/gnu/musl}
        kernel_headers=(/usr/include/{linux,asm-generic,"$multiarch/asm"})
        cmake_toolchain=()
        configure_toolchain=()
        emulator=()
    else
        cross=aarch64-linux-gnu-
        cc=musl-gcc-arm64
        libc_folder=$sysroot/libc/lib
        kernel_headers=(/usr/aarch64-linux-gnu/include/{linux,asm-generic,asm})
        cmake_toolchain=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
            "-DCMAKE_AR=/usr/bin/${cross}ar" "-DCMAKE_RANLIB=/usr/bin/${cross}ranlib")
        configure_toolchain=(--host=aarch64-linux-gnu --with-build-cc=gcc)
        emulator=(qemu-aarch64)
        # By name, since a configure script would split a path at its spaces.
        PATH=$sysroot/libc/bin:$PATH
    fi
    cmake_toolchain+=("-DCMAKE_C_COMPILER=$cc")
}

# build_musl SOURCE CFLAGS: the cross compiler's C library, and $cc, which compiles against it.
build_musl() (
    cd "$1" || exit
    quietly ./configure --target="${cross%-}" --prefix=/ --disable-shared --disable-wrapper \
        CROSS_COMPILE="$cross" CFLAGS="$2"
    quietly make -j"$(nproc)" install DESTDIR=installed
    mv installed "$sysroot/libc"

    mkdir -p "$sysroot/libc/bin"
    cat >"$sysroot/libc/bin/$cc" <<WRAPPER
#!/bin/sh
libc=\${0%/bin/*}
exec ${cross}gcc -nostdinc -isystem "\$libc/include" \\
    -isystem $("${cross}gcc" -print-file-name=include) -B"\$libc/lib" -L"\$libc/lib" -static "\$@"
WRAPPER
    chmod +x "$sysroot/libc/bin/$cc"
)
