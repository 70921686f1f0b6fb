#!/usr/bin/env bash
# Installs what the tests need, then runs every check. For x86-64 Linux, where the oracle builds.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s\n' "$*"; "$@"; }

# The oracle's C libraries need the build tools. The report is tested in a browser.
missing=()
for pair in cc:gcc c++:g++ make:make m4:m4 cmake:cmake pkg-config:pkg-config chromium:chromium; do
  command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
PATH=$PATH:/sbin ldconfig -p | grep 'libvulkan\.so\.1' >/dev/null || missing+=(libvulkan1)
if ((${#missing[@]})); then
  command -v apt-get >/dev/null || { echo "Install these, then run this again: ${missing[*]}" >&2; exit 2; }
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  step "${as_root[@]}" apt-get update -qq
  step "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
fi

# Distributions' SPIR-V tools are too old for float_controls2 and FmaKHR, so these come from
# conda-forge. lavapipe is built against an older spirv-tools, which keeps the two sets apart.
tools=${FLOATFOLD_TOOLS:-$PWD/target/tools}
provide() {
  local prefix=$tools/$1 conda
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    { echo "Install micromamba, mamba or conda, which fetches $*, then run this again." >&2; exit 2; }
  step "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.packages"
}
provide spirv spirv-tools=2026.4
provide vulkan glslang=16.6 mesa-lavapipe=26.2
provide layer vulkan-validation-layers=1.4.341
# Distributions' SMT solvers are old. Z3's makers publish its program on PyPI.
[[ -d $tools/z3/z3_solver-5.4.0.0.dist-info ]] ||
  step python3 -m pip install --quiet --upgrade --target "$tools/z3" z3-solver==5.4.0.0
export PATH=$tools/spirv/bin:$tools/vulkan/bin:$tools/z3/bin:$PATH
export VK_DRIVER_FILES=$tools/vulkan/share/vulkan/icd.d/lvp_icd.x86_64.json
export VK_ICD_FILENAMES=$VK_DRIVER_FILES
# CMake 4 refuses the old build files that come with SoftFloat's bindings.
export CMAKE_POLICY_VERSION_MINIMUM=3.5

step cargo fmt --all --check
step cargo clippy --locked --all-features --all-targets -- -D warnings
for features in '' serde threads sweep check validate cli capi oracle; do
  step cargo clippy --locked --no-default-features --features "$features" -- -D warnings
done
# The libFuzzer wrappers are a package of their own, which starts from the same versions.
fuzz=tests/fuzz/libfuzzer
cp Cargo.lock "$fuzz"
step cargo fmt --manifest-path "$fuzz/Cargo.toml" --check
step cargo clippy --manifest-path "$fuzz/Cargo.toml" --target-dir "${CARGO_TARGET_DIR:-target}" -- -D warnings
# Without features, the library needs no C, no LGPL code and no threads.
bare=$(cargo tree --locked --no-default-features --edges normal,build --prefix none --format '{p} {l}')
if grep -E '^(cc|cmake|libc|rayon[a-z-]*|[a-z0-9_-]+-sys) |GPL' <<<"$bare"; then
  echo "The library without features must not depend on these." >&2
  exit 1
fi
RUSTDOCFLAGS='-D warnings' step cargo doc --locked --all-features --no-deps
# Optimised, since SIMD code exists only then, and the exhaustive tests need it.
step cargo test --locked --release --all-features

# The C API, as its users get it: installed, found by pkg-config, and linked in both ways.
c=$PWD/target/c
step scripts/install-c.sh "$c"
export PKG_CONFIG_PATH=$c/lib/pkgconfig
read -ra shared < <(pkg-config --cflags --libs floatfold)
read -ra static < <(pkg-config --cflags --libs --static floatfold | sed 's/-lfloatfold/-l:libfloatfold.a/')
step cc -std=c11 -Wall -Wextra -Werror examples/c/evaluate.c "${static[@]}" -lm -o "$c/evaluate"
step c++ -std=c++17 -Wall -Wextra -Werror -pthread examples/c/fold.cpp "${shared[@]}" -o "$c/fold"
step "$c/evaluate"
LD_LIBRARY_PATH=$c/lib step "$c/fold" examples/fade.spv

# The tests have built the command.
floatfold=${CARGO_TARGET_DIR:-target}/release/floatfold
step "$floatfold" sweep
# AVX-512 rounds these by instruction, so the residuals that other CPUs use need a run of their own.
if grep -qw avx512f /proc/cpuinfo; then
  step "$floatfold" sweep --level avx2 --op FAdd,FMul,FDiv,Fma,Sqrt --denorm preserve
fi
step scripts/validate-under-layer.sh "$floatfold" "$tools/layer" "$VK_DRIVER_FILES" tests/validate/lavapipe.baseline
swiftshader=${FLOATFOLD_SWIFTSHADER:-/usr/lib/chromium/vk_swiftshader_icd.json}
step scripts/validate-under-layer.sh "$floatfold" "$tools/layer" "$swiftshader" tests/validate/swiftshader.baseline
