#!/usr/bin/env bash
# Installs tokenmill with pip in a new environment outside the checkout, and runs the main job there.
# Usage: check_python_install.sh PYTHON WHEEL_OR_URL [--bundled]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -m venv "$work/venv"
# A source build that is laid out like the checkout's gets its objects from ccache.
TMPDIR=$work CCACHE_BASEDIR=$work "$work/venv/bin/pip" install --quiet --disable-pip-version-check \
  --config-settings build-dir=build/wheel "$2"

cd "$work"
zstd --quiet <"$root/examples/sample.jsonl" >sample.jsonl.zst
gzip <"$root/examples/sample.jsonl" >sample.jsonl.gz
venv/bin/python -I "$root/.ci/check_main_job.py" "$root/examples/sample.jsonl" sample.jsonl.{zst,gz}

if [[ ${3:-} == --bundled ]]; then
  site=$(echo venv/lib/python*/site-packages)
  # Only the C and C++ run-time libraries may come from the system.
  libraries=$(ldd "$site"/tokenmill/_native*.so | grep '=>')
  if grep -vE 'tokenmill\.libs/|^\s*lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' <<<"$libraries"; then
    echo "The wheel doesn't carry the libraries above." >&2
    exit 1
  fi
  for library in "$site"/tokenmill.libs/*; do
    name=$(basename "$library")
    ls "$site"/tokenmill-*.dist-info/licenses/bundled/"${name%%-*}"*.txt
  done
fi
