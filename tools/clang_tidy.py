"""Runs clang-tidy on every source file of an up-to-date Ninja build tree.

Usage: clang_tidy.py BUILD_DIR

A pass is remembered under a hash of all that decides it: clang-tidy's version and settings, the
compile command, and the contents of the file and of every header that it includes.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tokenmill-clang-tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def included_files(build: Path) -> dict[Path, list[Path]]:
    """Maps each source file to itself and its headers, as the compiler last reported them."""
    includes = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        if paths := [build / line.strip() for line in record.splitlines()[1:]]:
            includes[paths[0].resolve()] = paths
    return includes


def check(build: Path, source: Path, remembered_pass: Path) -> bool:
    command = [str(CLANG_TIDY), "--quiet", "-p", str(build), str(source)]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        remembered_pass.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build: Path) -> None:
    PASSES.mkdir(parents=True, exist_ok=True)
    version = output_of(CLANG_TIDY, "--version")
    includes = included_files(build)
    commands = {
        Path(entry["file"]).resolve(): entry["command"]
        for entry in json.loads((build / "compile_commands.json").read_text())
        if "site-packages" not in entry["file"]  # nanobind's own sources.
        and not entry["file"].endswith(".cu")  # Lists of kernels, whose headers .cc files include.
    }

    pending = {}
    for source, command in commands.items():
        settings = [path for folder in source.parents for path in folder.glob(".clang-tidy")]
        parts = [version, command.replace(str(ROOT), "")]
        parts += map(digest, settings + includes[source])
        remembered_pass = PASSES / hashlib.sha256("\n".join(parts).encode()).hexdigest()
        if not remembered_pass.exists():
            pending[source] = remembered_pass

    print(f"clang-tidy: {len(pending)} of {len(commands)} files to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(functools.partial(check, build), pending, pending.values())).count(
            False
        )
    if failed:
        sys.exit(f"clang-tidy: {failed} of {len(commands)} files have findings")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
