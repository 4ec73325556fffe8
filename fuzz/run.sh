#!/usr/bin/env bash
# Runs fuzz targets from their seeds: a short repeatable pass, or FUZZ_SECONDS of each.
# Usage: run.sh BUILD_DIR [NAME...]
set -euo pipefail
here=$(dirname "$0")
build=$1
shift
(($#)) || set -- $(basename -s .cc "$here"/*.cc)

for name in "$@"; do
  found=$build/corpus/$name
  if [[ -n ${FUZZ_SECONDS:-} ]]; then
    limit=(-max_total_time="$FUZZ_SECONDS")
  else
    limit=(-seed=1 -runs=20000)
    rm -rf "$found"
  fi
  mkdir -p "$found"
  if ! "$build/fuzz/fuzz_$name" "${limit[@]}" -timeout=20 -artifact_prefix="$build/$name-" \
    "$found" "$here/seeds/$name" 2>"$build/$name.log"; then
    tail -n 80 "$build/$name.log"
    exit 1
  fi
  echo "$name: $(tail -n 1 "$build/$name.log")"
done
