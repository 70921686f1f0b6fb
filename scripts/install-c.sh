#!/usr/bin/env bash
# Builds the C API, and installs its header, both libraries and the files for CMake and pkg-config.
set -euo pipefail
(($# >= 1)) || { echo "usage: $0 PREFIX [-DNAME=VALUE]..." >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${CARGO_TARGET_DIR:-$root/target}"
target=$(cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)

cmake -S "$root" -B "$target/cmake" -U 'FLOATFOLD_*' -DFLOATFOLD_TARGET_DIR="$target" -DCMAKE_INSTALL_LIBDIR=lib "${@:2}"
cmake --build "$target/cmake"
cmake --install "$target/cmake" --prefix "$1"
