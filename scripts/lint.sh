#!/usr/bin/env bash
# The static checks. `test.sh` runs it, with the tools that it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s\n' "$*"; "$@"; }

step cargo fmt --all --check
step cargo clippy --locked --all-features --all-targets -- -D warnings
for features in '' serde threads sweep check validate cli capi python oracle; do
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
step ruff format --check
step ruff check
step mypy
