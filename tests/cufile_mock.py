"""Builds cufile_mock.cc, for the emulator."""

import importlib.metadata
import os
import subprocess
from pathlib import Path

TESTS = Path(__file__).parent


def installed(name):
    """A file of PyPI's nvidia-cufile."""
    return next(f.locate() for f in importlib.metadata.files("nvidia-cufile") if f.name == name)


def installed_version():
    """As cuFileGetVersion spells it."""
    major, minor, *_ = map(int, importlib.metadata.version("nvidia-cufile").split("."))
    return 1000 * major + 10 * minor


def build_mock(folder):
    """A library to name in TOKENMILL_CUFILE."""
    # All that the header needs of CUDA, which may not be installed.
    (folder / "cuda.h").write_text(
        "#include <stdint.h>\nenum CUresult {};\nusing CUstream = void*;\n"
    )
    includes = [
        f"-I{path}" for path in (folder, installed("cufile.h").parent, TESTS.parent / "src")
    ]
    flags = ["-std=c++20", "-shared", "-fPIC", f"-DVERSION={installed_version()}", *includes]
    library = folder / "libmock_cufile.so"
    subprocess.run(
        [os.environ.get("CXX") or "g++", *flags, TESTS / "cufile_mock.cc", "-o", library],
        check=True,
    )
    return library
