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
pkg-config --exists vulkan 2>/dev/null || missing+=(libvulkan-dev)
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
from_pypi() {
  local prefix=$tools/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
  step python3 -m pip install --quiet --upgrade --target "$prefix" "$@"
  echo "$*" >"$prefix/.packages"
}
# Distributions' SMT solvers are old. Z3's makers publish its program on PyPI.
from_pypi z3 z3-solver==5.4.0.0
from_pypi python maturin==1.17.3 ml_dtypes==0.7.0 mypy==2.5.0 numpy==2.4.6 pytest==9.2.0 ruff==0.17.8
export PATH=$tools/spirv/bin:$tools/vulkan/bin:$tools/z3/bin:$tools/python/bin:$PATH PYTHONPATH=$tools/python
export VK_DRIVER_FILES=$tools/vulkan/share/vulkan/icd.d/lvp_icd.x86_64.json
export VK_ICD_FILENAMES=$VK_DRIVER_FILES
# CMake 4 refuses the old build files that come with SoftFloat's bindings.
export CMAKE_POLICY_VERSION_MINIMUM=3.5

# Each of these leaves a core idle much of the time, so they run side by side. The tests are optimised, since
# SIMD code exists only then, and the exhaustive tests need it.
step cargo fetch --locked
log=$(mktemp)
cargo test --locked --release --all-features --no-run >"$log" 2>&1 &
build=$!
trap 'kill "$build" 2>/dev/null || true; rm -f "$log"' EXIT
scripts/lint.sh
scripts/test-packages.sh
wait "$build" || { cat "$log"; exit 1; }
step cargo test --locked --release --all-features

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
