#!/usr/bin/env bash
# Builds the C API and installs its header, both libraries and a pkg-config file.
set -euo pipefail
(($# == 1)) || { echo "usage: $0 PREFIX" >&2; exit 2; }
mkdir -p "$1"/{include,lib/pkgconfig}
prefix=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# rustc names the system libraries that the static library needs.
target=${CARGO_TARGET_DIR:-target}
log=$(cargo rustc --locked --release --lib --no-default-features --features capi --color never \
  --target-dir "$target" --crate-type staticlib,cdylib -- --print native-static-libs 2>&1) ||
  { echo "$log" >&2; exit 1; }
cp src/capi/floatfold.h "$prefix/include/"
for library in "$target"/release/libfloatfold.{a,so,dylib}; do
  [[ ! -e $library ]] || install "$library" "$prefix/lib/"
done
cat >"$prefix/lib/pkgconfig/floatfold.pc" <<PC
prefix=${prefix// /\\ }

Name: floatfold
Description: Bit-exact constant folding and float semantics for SPIR-V
Version: $(cargo pkgid | sed 's/.*[#@]//')
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -lfloatfold
Libs.private: $(sed -n 's/.*native-static-libs: //p' <<<"$log")
PC
