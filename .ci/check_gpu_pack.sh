#!/usr/bin/env bash
# Runs the packed GPU check on the emulator, outside the checkout, with a Python that has no
# packages, and with no network.
# Usage: check_gpu_pack.sh PYTHON_3_12 ARCHIVE
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -m venv --without-pip "$work/venv"
tar -C "$work" -xf "$2"
cd "$work"

if ldd tokenmill-gpu-check/bin/tokenmill_tests | grep '=>' |
  grep -vE 'tokenmill-gpu-check/|^\s*lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so'; then
  echo "The check doesn't carry the libraries above." >&2
  exit 1
fi
# With no driver, it can't run a program.
tokenmill-gpu-check/compute-sanitizer/compute-sanitizer --version
test -x tokenmill-gpu-check/compute-sanitizer/TreeLauncherSubreaper

run=("$root/tools/offline" env -i "PATH=$work/venv/bin:/usr/bin:/bin" tokenmill-gpu-check/run)
if refusal=$("${run[@]}" --device cuda:999 2>&1) || [[ $refusal != *"no GPU"* ]]; then
  echo "With no GPU, the check must say so and fail. It said: $refusal" >&2
  exit 1
fi
"${run[@]}" --emulate
