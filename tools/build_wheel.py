"""Builds a wheel that carries its native libraries and their licence notices.

Usage: build_wheel.py OUT_DIR
"""

import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
CUDA_NOTICE = """The module contains NVIDIA's CUDA runtime, which is distributed under the
CUDA Toolkit's licence agreement: https://docs.nvidia.com/cuda/eula/
"""


def run(tool: str, *arguments: str | Path) -> None:
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"  # auditwheel looks for patchelf there.
    subprocess.run([BIN / tool, *arguments], check=True, env={**os.environ, "PATH": path})


def only(folder: Path, pattern: str) -> Path:
    (match,) = folder.glob(pattern)
    return match


def debian_notices(bundled_library: Path) -> dict[str, str]:
    """The copyright file of the library's package, and the licence texts that it refers to."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled_library.name)  # auditwheel adds a hash.
    search = subprocess.run(
        ["dpkg-query", "--search", f"*/{name}"], check=False, capture_output=True, text=True
    )
    if search.returncode != 0:
        sys.exit(
            f"{name} is from no Debian package, so its licence is unknown; build with Debian's"
        )
    package = search.stdout.split(":")[0]
    text = Path(f"/usr/share/doc/{package}/copyright").read_text()
    references = map(Path, re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text))
    return {name.partition(".so")[0]: text} | {path.name: path.read_text() for path in references}


def nanobind_notices() -> dict[str, str]:
    """nanobind, and the hash map that it ships, are compiled into the module."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    opening_comment = files["robin_map.h"].read_text().partition("*/")[0]
    return {"nanobind": files["LICENSE"].read_text(), "robin-map": opening_comment + "*/\n"}


def add_notices(unpacked: Path) -> None:
    notices = nanobind_notices()
    if b"libcuda.so.1" in only(unpacked, "tokenmill/_native*.so").read_bytes():
        notices["cudart"] = CUDA_NOTICE
    for library in (unpacked / "tokenmill.libs").iterdir():
        notices |= debian_notices(library)
    folder = only(unpacked, "*.dist-info") / "licenses" / "bundled"
    folder.mkdir()
    for name, text in notices.items():
        (folder / f"{name}.txt").write_text(text)


def build_wheel(out: Path, build_dir: str, *settings: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        plain, repaired, unpacked = (
            Path(temporary, name) for name in ("plain", "repaired", "tree")
        )
        build = ["--no-build-isolation", "--python", sys.executable]
        build += [f"-C{setting}" for setting in (f"build-dir={build_dir}", *settings)]
        run("uv", "build", "--wheel", *build, "--out-dir", plain, ROOT)
        run("auditwheel", "repair", "--wheel-dir", repaired, only(plain, "*.whl"))
        run("wheel", "unpack", "--dest", unpacked, only(repaired, "*.whl"))
        add_notices(only(unpacked, "*"))
        out.mkdir(exist_ok=True)
        for older in out.glob("tokenmill-*.whl"):
            older.unlink()
        run("wheel", "pack", "--dest-dir", out, only(unpacked, "*"))


if __name__ == "__main__":
    build_wheel(Path(sys.argv[1]), "build/wheel")
