#!/usr/bin/env bash
# Installs those of the build's Debian packages, and of any given as arguments, that are missing.
set -euo pipefail

packages=(
  ca-certificates ccache cmake fasttext g++ git iproute2 make ninja-build python3-dev python3-venv
  libbz2-dev libcld2-dev libfasttext-dev libgmock-dev libgtest-dev libisal-dev liblzma-dev
  libpcre2-dev libsimdjson-dev liburing-dev libutf8proc-dev libxxhash-dev libzstd-dev zstd
  "$@"
)

if ! command -v dpkg-query >/dev/null; then
  echo "Not Debian or Ubuntu: assuming that the equivalents of these are installed: ${packages[*]}" >&2
  exit 0
fi

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "${packages[@]}" 2>/dev/null || true)
missing=()
for package in "${packages[@]}"; do
  grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq --no-install-recommends "${missing[@]}"
