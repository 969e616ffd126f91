# shellcheck shell=bash
# Fills $CLRWATCH_DEPS/guest with a kernel and the base of a root, for tests/live/guest.
# Needs packages.sh.

: "${root:?source common.sh first}"

readonly guest=$CLRWATCH_DEPS/guest

# Debian's cloud kernel has NVMe, ext4 and the serial port built in, so it needs no initramfs.
guest_kernel_package() {
    apt-cache depends linux-image-cloud-amd64 2>/dev/null |
        sed -nE 's/^ *Depends: (linux-image-.*)/\1/p' | grep -m 1 .
}

# copy_libraries ROOT PROGRAM...: those that the programs load, each to the path that it has here.
copy_libraries() {
    { ldd "${@:2}" || true; } | sed -nE 's|^\s(.* => )?(/.*) \(0x.*|\2|p' | sort -u |
        xargs -d '\n' cp --dereference --parents --target-directory "$1"
}

# The kernel and busybox are unpacked, not installed: they would change how this machine boots.
unpack_guest() {
    local kernel package work=$guest/work
    kernel=$(guest_kernel_package) || return 1
    say "Fetching $kernel and busybox for the guest"
    rm -rf "$guest"
    mkdir -p "$work" "$guest"/root/{bin,dev,proc,sys,tmp,run} || return 1
    (cd "$work" && quietly apt-get download -qq "$kernel" busybox-static) || return 1
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$work" || return 1
    done
    cp "$work"/boot/vmlinuz-* "$guest/kernel" &&
        find "$work" -path '*/bin/busybox' -type f -exec cp {} "$guest/root/bin" \; &&
        ln -s busybox "$guest/root/bin/sh" &&
        cp "$(command -v crun)" "$guest/root/bin" &&
        copy_libraries "$guest/root" "$guest/root/bin/crun" &&
        rm -rf "$work"
}

# .NET needs these besides what it brings.
copy_runtime_libraries() {
    local folder=/lib/x86_64-linux-gnu
    cp --dereference --parents --target-directory "$guest/root" \
        "$folder"/{libc.so.6,libm.so.6,libdl.so.2,librt.so.1,libpthread.so.0} \
        "$folder"/{libgcc_s.so.1,libstdc++.so.6}
}

# Fails on what is not Debian on x86-64.
provide_guest() {
    local key
    [[ $(dpkg --print-architecture 2>/dev/null) == amd64 ]] || return 1
    install_packages qemu-system-x86 e2fsprogs crun libstdc++6 || return 1
    key=$({ cat "$root/scripts/lib/guest.sh" && dpkg-query --show crun libc6; } | sha256sum)
    if stamp_matches "$guest" "$key"; then return 0; fi

    # Without root, the lists that apt has may do.
    prepare_apt || true
    unpack_guest && copy_runtime_libraries && write_stamp "$guest" "$key"
}
