#!/usr/bin/env bash
# Coverage-guided fuzzing on stable Rust: tests/fuzz.sh TARGET [LIBFUZZER_FLAG...]
set -euo pipefail

# Cargo calls this script again for the workspace's own crates, so only they are instrumented.
if [ "${RUSTC_WORKSPACE_WRAPPER:-}" = "$0" ]; then
  case "$*" in *build_script* | *" -vV"* | *--print*) exec "$@" ;; esac
  exec "$@" -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares}
fi

export FUZZ_TARGET=${1:?name a target of docs/testing.md}
cd "$(dirname "$0")/.."
RUSTC_WORKSPACE_WRAPPER=$PWD/tests/fuzz.sh \
  cargo build --workspace --features cypherflow-tests/libfuzzer --example fuzz
kept=target/fuzz/$1
mkdir -p "$kept/corpus"
exec "${CARGO_TARGET_DIR:-target}/debug/examples/fuzz" "$kept/corpus" -artifact_prefix="$kept/" \
  -max_total_time=60 -timeout=30 -close_fd_mask=3 "${@:2}"
