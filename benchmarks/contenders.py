"""The programs that are timed: how to run each, and how to read its ids back."""

import importlib.metadata
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import tokenmill
from benchmarks.corpus import Files
from benchmarks.measure import ROOT
from benchmarks.peers.job import Job, offsets_of

BIN = Path(sys.executable).parent
# How many bytes of each domain a peer is given: enough for seconds of work. None is all of it.
PEER_SLICES = {"gigatoken": None, "tiktoken": 10e6, "tokenizers": 5e6}


class Contender(Protocol):
    name: str
    version: str
    method: str  # Tells apart the contenders of one name.
    slice_bytes: float | None

    def command(self, inputs: Files, out: Path, workers: int) -> list[str]: ...
    def documents(self, out: Path) -> Iterator[NDArray[Any]]: ...


class Tokenmill:
    name = "tokenmill"
    method = "prepare"
    slice_bytes: float | None = None

    def __init__(self, tokenizer: str) -> None:
        self.version = importlib.metadata.version("tokenmill")
        self.tokenizer = str(Path(tokenizer).resolve()) if Path(tokenizer).exists() else tokenizer

    def command(self, inputs: Files, out: Path, workers: int) -> list[str]:
        options = ["-o", str(out), "--tokenizer", self.tokenizer, "--workers", str(workers)]
        return [str(BIN / "tokenmill"), "prepare", *map(str, inputs), *options]

    def documents(self, out: Path) -> Iterator[NDArray[Any]]:
        return iter(tokenmill.Dataset(out))


@dataclass(frozen=True)
class Recipe:
    """What a peer needs in order to write the same documents as tokenmill."""

    tokenizer_json: str
    dtype: str
    prefix: list[int]
    suffix: list[int]

    @staticmethod
    def like(document: NDArray[Any], tokenizer: str) -> "Recipe":
        """Takes the width and the EOS from a document that tokenmill wrote."""
        path = Path(tokenizer)
        if not path.exists():
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(tokenizer, "tokenizer.json"))
        elif path.is_dir():
            path /= "tokenizer.json"
        eos = int(document[-1])
        added = tokenmill.Tokenizer.load(tokenizer).encode("")
        prefix = added[:-1] if added[-1:] == [eos] else added
        return Recipe(str(path.absolute()), document.dtype.name, prefix, [eos])


class Peer:
    """One of the scripts in benchmarks/peers."""

    def __init__(self, name: str, method: str, python: Path, recipe: Recipe) -> None:
        self.name = name
        self.method = method
        self.python = python
        self.recipe = recipe
        self.slice_bytes = PEER_SLICES[name]
        self.version = peer_version(python, name)

    def command(self, inputs: Files, out: Path, workers: int) -> list[str]:
        job = Job(list(map(str, inputs)), str(out), workers, **vars(self.recipe))
        script = f"benchmarks.peers.{self.method}"
        return [str(self.python), "-m", script, json.dumps(job._asdict())]

    def documents(self, out: Path) -> Iterator[NDArray[Any]]:
        for shard in sorted(out.glob("*.bin")):
            ids = np.fromfile(shard, self.recipe.dtype)
            offsets = offsets_of(np.fromfile(shard.with_suffix(".lengths"), np.int64).tolist())
            yield from (ids[start:end] for start, end in pairwise(offsets))


def methods_of(peer: str) -> list[str]:
    """A peer has several scripts where the fastest way to use it depends on the input."""
    return sorted(script.stem for script in ROOT.glob(f"benchmarks/peers/run_{peer}*.py"))


def install_peers(venv: Path) -> Path:
    """Returns the Python of an environment that holds the peers and nothing else."""
    python = venv / "bin/python"
    if not python.exists():
        subprocess.run([BIN / "uv", "venv", "-q", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "-q", "--compile-bytecode", "--group", venv.name]
    subprocess.run([str(BIN / "uv"), *install, "--python", str(python)], cwd=ROOT, check=True)
    return python


def peer_version(python: Path, package: str) -> str:
    query = f"import importlib.metadata as m; print(m.version({package!r}))"
    return subprocess.check_output([python, "-c", query], text=True).strip()
