"""Packs tools/gpu_check with all that it needs but Python. Run it with Python 3.12.

Usage: pack_gpu_check.py ARCHIVE
"""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from build_wheel import ROOT, build_wheel, only, run
from huggingface_hub import hf_hub_download

BUILD = "build/gpu-check"
MOST_BYTES = 50_000_000
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def installed(package: str, path: str) -> Path:
    return Path(str(importlib.metadata.distribution(package).locate_file(path)))


def add_package(pack: Path, wheels: Path) -> None:
    """Builds the C++ tests too."""
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        run("uv", "pip", "install", "--quiet", "--python", sys.executable, "--group", "nvcc")
        nvcc = str(installed("nvidia-cuda-nvcc", "nvidia/cu13/bin/nvcc"))
    options = {"TOKENMILL_CUDA": "ON", "TOKENMILL_TESTS": "ON", "CMAKE_CUDA_COMPILER": nvcc}
    settings = [f"cmake.define.{name}={value}" for name, value in options.items()]
    build_wheel(wheels, BUILD, *settings, "build.targets=_native;tokenmill_tests")
    ZipFile(only(wheels, "*.whl")).extractall(pack / "python")


def check_architectures(binary: Path) -> None:
    cuobjdump = installed("nvidia-cuda-cuobjdump", "nvidia/cu13/bin/cuobjdump")
    found = re.findall(r"\.(sm_\d+)\.cubin", output_of(cuobjdump, "--list-elf", binary))
    files = len(list(ROOT.glob("src/gpu/**/*.cu")))
    if min(found.count("sm_80"), found.count("sm_90")) < files:
        sys.exit(f"{binary.name} lacks code for sm_80 or sm_90: {files} .cu files gave {found}")


def add_tests(pack: Path) -> None:
    tests = Path(shutil.copy(ROOT / BUILD / "tests/cpp/tokenmill_tests", new_folder(pack / "bin")))
    for library in map(Path, re.findall(r"=> (/\S+)", output_of("ldd", tests))):
        if not SYSTEM_LIBRARY.match(library.name):
            shutil.copy(library, pack / "bin")
    output_of("strip", tests)
    # Unlike a RUNPATH, an RPATH serves the libraries' own needs too.
    run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", tests)


def add_spares(pack: Path) -> None:
    """For a machine that lacks them."""
    sanitizer = installed("nvidia-cuda-sanitizer-api", "nvidia/cu13/compute-sanitizer")
    unused = shutil.ignore_patterns("docs", "include", "x86", "tests", "__pycache__")
    shutil.copytree(sanitizer, pack / sanitizer.name, ignore=unused)
    for name in ("numpy", "numpy.libs"):
        shutil.copytree(installed("numpy", name), pack / "spare" / name, ignore=unused)


def texts() -> Iterator[str]:
    """Prose, code and hard cases from this repository, and the web's many scripts if at hand."""
    for name in output_of("git", "ls-files", "-z", "*.md", "*.py", "*.cc").split("\0")[:-1]:
        yield (ROOT / name).read_text()
    lines = (ROOT / "tests/data/tokenizer_cases.jsonl").read_text()
    if (web := ROOT.parent / "shared/data/text/commoncrawl-2019-30.jsonl.zst").exists():
        lines += output_of("zstd", "--decompress", "--stdout", web)
    yield from (json.loads(line)["text"] for line in lines.split("\n") if line)


def add_data(pack: Path) -> None:
    tokenizer = new_folder(pack / "data/gpt2")
    shutil.copy(hf_hub_download("openai-community/gpt2", "tokenizer.json"), tokenizer)
    with (pack / "data/text.jsonl").open("w") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts() if text.strip())


def new_folder(path: Path) -> Path:
    path.mkdir(parents=True)
    return path


def main(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        pack = new_folder(Path(temporary, "tokenmill-gpu-check"))
        add_package(pack, Path(temporary, "wheels"))
        check_architectures(only(pack, "python/tokenmill/_native*.so"))
        add_tests(pack)
        add_spares(pack)
        add_data(pack)
        source = ROOT / "tools/gpu_check"
        shutil.copytree(source, pack / "python/gpu_check", ignore=shutil.ignore_patterns("*.pyc"))
        shutil.move(pack / "python/gpu_check/run", pack)
        (pack / "COMMIT").write_text(output_of("git", "describe", "--always", "--dirty"))
        archive.parent.mkdir(exist_ok=True)
        command = ["tar", "--owner=0", "--group=0", "-C", temporary, "-cJf", archive, pack.name]
        subprocess.run(list(map(str, command)), check=True, env=os.environ | {"XZ_OPT": "-2 -T0"})
    size = archive.stat().st_size
    print(f"{archive}: {size / 1e6:.1f} MB")
    if size >= MOST_BYTES:
        sys.exit(f"The check must stay under {MOST_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
