# shellcheck shell=bash
# Runs CMake on the checkout.

: "${root:?source common.sh first}"

# configure FOLDER [CMAKE_OPTION...]
configure() {
    quietly cmake -S "$root" -B "$@" || die "CMake could not configure $1."
}

# build FOLDER [CMAKE_OPTION...]
build() {
    say "Building in ${1#"$root/"}"
    configure "$@"
    quietly cmake --build "$1" --parallel "$(nproc)" || die "the build in $1 failed."
}
