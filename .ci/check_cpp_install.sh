#!/usr/bin/env bash
# Installs the C++ library, then builds and runs the example against it, outside the checkout.
# Usage: check_cpp_install.sh BUILD_DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --component cpp --prefix "$work/prefix"
cp -r "$root/examples/cpp" "$work/example"
cmake -S "$work/example" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"

output=$("$work/build/encode" bytes mill)
if [[ $output != $'109 105 108 108\nmill' ]]; then
  echo "The example should print the bytes of \"mill\" and then the word, but printed: $output" >&2
  exit 1
fi
echo "The example builds and runs against the installed library."
