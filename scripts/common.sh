# shellcheck shell=bash
# Sourced by the other scripts: the package lists, and how to install and build.
# shellcheck disable=SC2034 # each script picks the lists that it needs

build_packages=(gcc g++ libc6-dev meson ninja-build pkg-config scdoc
    libdwarf-dev libglib2.0-dev libiberty-dev libncurses-dev libunwind-dev libzstd-dev libzydis-dev zlib1g-dev)
pytest_packages=(python3 python3-pytest python3-pytest-xdist)
# What it takes to compile, record and check the programs that the tests profile.
program_packages=("${build_packages[@]}" "${pytest_packages[@]}" binutils clang zstd)
test_packages=("${program_packages[@]}" bash-completion libcriterion-dev make man-db mount tmux)

# The rest of the tests need these too. tests/programs/harness/selection.py lists the commands among them.
corpus_packages=(libboost-context-dev ocaml-nox)
workload_packages=(duktape-dev libstb-dev nlohmann-json3-dev)
# The tools that the exports are for. flamegraph.pl is in libdevel-nytprof-perl.
viewer_packages=(chromium golang-go libdevel-nytprof-perl protobuf-compiler valgrind)
all_test_packages=("${test_packages[@]}" "${corpus_packages[@]}" "${workload_packages[@]}" "${viewer_packages[@]}"
    btrfs-progs cmake e2fsprogs gfortran libclang-rt-dev libopenmpi-dev lld mold openmpi-bin rustc
    libc++abi1) # for LLVM's libunwind, whose own package has a version in its name

debian_packages=(build-essential debhelper git lintian xz-utils)
bench_packages=("${build_packages[@]}" "${workload_packages[@]}" binutils clang libclang-rt-dev linux-perf make python3
    time uftrace valgrind)
fuzz_packages=("${build_packages[@]}" clang libclang-rt-dev libcriterion-dev)
aarch64_packages=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# The checks of scripts/lint, quickest first, and what each needs. clang-tidy reads the headers of the tests' programs.
lint_checks=(shape clang-format shellcheck man eslint flake8 mypy gcc clang clang-tidy)
declare -A lint_packages=(
    [shape]=python3
    [clang-format]="git clang-format"
    [shellcheck]="git shellcheck"
    [man]="man-db scdoc"
    [eslint]="git eslint"
    [flake8]="git flake8"
    [mypy]="git mypy"
    [gcc]="${build_packages[*]}"
    [clang]="${build_packages[*]} clang"
    [clang-tidy]="${build_packages[*]} ${workload_packages[*]} git clang clang-tidy libc6-dev-arm64-cross
        libclang-rt-dev libcriterion-dev ocaml-nox"
)

# The parts of calltime that run inside a profiled program.
runtime_targets=(preload/libcalltime.so plugins/values/calltime-values.so tests/libcalltime-eager.so)

# Debian's Python packages are for this interpreter, which need not be the first on PATH.
python=${PYTHON:-/usr/bin/python3}
build_dir=${BUILD_DIR:-build}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Prints the installed packages that apt-get would remove to make room for these.
conflicts_of() {
    LC_ALL=C apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Remv" { print $2 }' | paste -s -d ' '
}

# Installs the packages that are missing. It fails rather than remove one that the user has.
install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. You need your system's equivalents of:" >&2
        echo "  $*" >&2
        return
    fi
    local package conflicts missing=() as_root=()
    while read -r package; do
        is_installed "$package" || missing+=("$package")
    done < <(printf '%s\n' "$@" | sort -u)
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    conflicts=$(conflicts_of "${missing[@]}")
    if [[ $conflicts ]]; then
        echo "Nothing was installed, because apt-get would remove: $conflicts" >&2
        echo "Remove those packages yourself if you can spare them, or run this script in a container." >&2
        return 1
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-remove --no-install-recommends "${missing[@]}" >&2
}

# packages_for_checks CHECK... prints what those checks of scripts/lint need, one package a line.
packages_for_checks() {
    local check
    for check; do
        xargs -n 1 <<<"${lint_packages[$check]}"
    done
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
