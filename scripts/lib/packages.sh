# shellcheck shell=bash
# Debian and Ubuntu packages, installed only when missing.

# A program counts wherever it came from; anything else has to be known to dpkg.
package_present() {
    case $1 in
    clang-format | clang-tidy | cmake | gcc | make | pkg-config | shellcheck | tmux) have "$1" ;;
    golang-go) have go ;;
    linux-perf) have perf ;;
    musl-tools) have musl-gcc ;;
    ncurses-bin) have tic && have infocmp ;;
    procps) have ps ;;
    util-linux) have unshare && have setpriv ;;
    *) [[ $(dpkg-query --status "$1" 2>/dev/null) == *' ok installed'* ]] ;;
    esac
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_lists_fresh=false

# Succeeds if packages can be installed here. Asks for sudo's password while it can be seen.
prepare_apt() {
    if $apt_lists_fresh; then return 0; fi
    have apt-get || return 1
    ((EUID == 0)) || { have sudo && sudo true; } || return 1
    # One unreachable third-party source fails the update, yet the others are usable.
    as_root apt-get update -qq &>/dev/null </dev/null || true
    apt_lists_fresh=true
}

# install_packages PACKAGE...: on failure, $missing_packages lists what is still to install.
install_packages() {
    local package
    missing_packages=()
    for package; do
        package_present "$package" || missing_packages+=("$package")
    done
    ((${#missing_packages[@]})) || return 0
    prepare_apt || return 1
    say "Installing ${missing_packages[*]}"
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing_packages[@]}"
}

need_packages() {
    if install_packages "$@"; then return 0; fi
    if have apt-get; then
        die "some packages are missing, and could not be installed." \
            "As root, run: apt-get install ${missing_packages[*]}"
    fi
    warn "this is not Debian or Ubuntu. If a step fails, install what stands for: ${missing_packages[*]}"
}

# want_packages CONSEQUENCE PACKAGE...
want_packages() {
    install_packages "${@:2}" || warn "could not install ${missing_packages[*]}: $1."
}

# shellcheck disable=SC2034 # The scripts that source this file use them.
{
    # node-llhttp holds the C sources of llhttp. It depends on Node.js, which nothing here runs.
    compiler_packages=(gcc libc6-dev make cmake pkg-config libcjson-dev zlib1g-dev uthash-dev
        node-llhttp)
    build_packages=("${compiler_packages[@]}" libuv1-dev libncurses-dev libmsgpack-dev)
    test_build_packages=("${build_packages[@]}" libcriterion-dev libjansson-dev)
    lint_packages=("${test_build_packages[@]}" clang-format clang-tidy shellcheck)
}
