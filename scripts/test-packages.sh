#!/usr/bin/env bash
# Tests the Python and C packages as their users get them, but unoptimised. `test.sh` runs it, with the tools that it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s\n' "$*"; "$@"; }

mkdir -p "${CARGO_TARGET_DIR:-target}"
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
out=$target/packages
rm -rf "$out"

step maturin build --profile dev --out "$out"
step python3 -m pip install --quiet --no-deps --target "$out/python" "$out"/*.whl
export PYTHONPATH=$out/python:${PYTHONPATH:-}
step python3 -m mypy.stubtest floatfold
step python3 -m pytest --quiet

warnings='-Wall -Wextra -Werror -Wno-missing-field-initializers'
examples() {
  CFLAGS="-std=c11 $warnings" CXXFLAGS=$warnings step cmake -S examples/c -B "$out/$1" "${@:2}"
  step cmake --build "$out/$1"
  step ctest --test-dir "$out/$1" --output-on-failure --no-tests=error
}
step scripts/install-c.sh "$out/first" -DFLOATFOLD_PROFILE=dev
mv "$out/first" "$out/moved"
examples installed -DCMAKE_PREFIX_PATH="$out/moved" -DBUILD_SHARED_LIBS=ON
readelf --dynamic "$out/installed/pipelines" | grep 'NEEDED.*\[libfloatfold\.so\.0\]'
examples subproject -DAS_SUBPROJECT=ON -DFLOATFOLD_PROFILE=dev -DFLOATFOLD_TARGET_DIR="$target"

export PKG_CONFIG_PATH=$out/moved/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs --static floatfold | sed 's/-lfloatfold/-l:libfloatfold.a/')
step cc examples/c/evaluate.c "${flags[@]}" -lm -o "$out/evaluate"
step "$out/evaluate"
