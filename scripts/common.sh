# shellcheck shell=bash
# Sourced by the other scripts: the package lists, and how to install and build.
# shellcheck disable=SC2034 # each script picks the lists that it needs

build_packages=(gcc g++ libc6-dev meson ninja-build pkg-config scdoc
    libdwarf-dev libelf-dev libglib2.0-dev libiberty-dev libunwind-dev libzstd-dev zlib1g-dev)
workload_packages=(duktape-dev libstb-dev nlohmann-json3-dev)
# The tools that the exports are for. flamegraph.pl is in libdevel-nytprof-perl.
viewer_packages=(chromium golang-go libdevel-nytprof-perl protobuf-compiler valgrind)
test_packages=("${build_packages[@]}" "${workload_packages[@]}" "${viewer_packages[@]}"
    bash-completion binutils clang cmake libboost-context-dev libclang-rt-dev libcriterion-dev libopenmpi-dev make
    man-db mold ocaml-nox openmpi-bin python3 python3-pytest python3-pytest-xdist zstd)
debian_packages=(build-essential debhelper git lintian xz-utils)
bench_packages=("${build_packages[@]}" "${workload_packages[@]}" clang libclang-rt-dev make python3 time uftrace)
aarch64_packages=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
lint_packages=(clang-format clang-tidy eslint flake8 git libc6-dev-arm64-cross mypy shellcheck)

# Debian's Python packages are for this interpreter, which need not be the first on PATH.
python=${PYTHON:-/usr/bin/python3}
build_dir=${BUILD_DIR:-build}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. You need your system's equivalents of:" >&2
        echo "  $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER [MESON OPTION...]
configure() {
    local folder=$1
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        meson setup "$folder" "$@"
    elif (($#)); then
        meson configure "$folder" "$@"
    fi
}

# build FOLDER [MESON OPTION...]
build() {
    configure "$@" && meson compile -C "$1"
}
