"""The programs that are timed: how to run each, and how to read its ids back."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

import tokenmill
from benchmarks.corpus import Files
from benchmarks.measure import ROOT
from benchmarks.peers.job import Job, offsets_of

BIN = Path(sys.executable).parent


class PeerKind(NamedTuple):
    package: str
    group: str  # Of pyproject.toml. Each has an environment of its own.
    methods: tuple[str, ...]  # As in peers/stream.py, or the end of a script's name.
    spare_methods: tuple[str, ...] = ()  # Slower as a rule, so tried only where the peer leads.
    slice_bytes: float | None = None  # Enough for seconds of work. None is all of a domain.


ORACLE = "tokenizers"
PEERS = {
    "gigatoken": PeerKind("gigatoken", "peers", ("forks",), ("files", "pool")),
    "snaptokens": PeerKind("snaptokens", "peers", ("pool", "processes")),
    "fastokens": PeerKind("fastokens", "peers", ("threads",), ("forks", "pool")),
    "tokenizers-1": PeerKind("tokenizers", "tokenizers-1", ("forks",), ("pool",)),
    "tiktoken": PeerKind("tiktoken", "peers", ("forks",), ("threads",), slice_bytes=10e6),
    ORACLE: PeerKind("tokenizers", "peers", ("forks",), ("pool",), slice_bytes=5e6),
}


class Contender(Protocol):
    name: str
    method: str  # Tells apart the contenders of one name.

    def command(self, inputs: Files, out: Path, workers: int) -> list[str]: ...
    def documents(self, out: Path) -> Iterator[NDArray[Any]]: ...


class Tokenmill:
    name = "tokenmill"
    method = "prepare"

    def __init__(self, tokenizer: str) -> None:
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
    def like(document: NDArray[Any], tokenizer: Path) -> "Recipe":
        """Takes the width and the EOS from a document that tokenmill wrote."""
        eos = int(document[-1])
        added = tokenmill.Tokenizer.load(tokenizer).encode("")
        prefix = added[:-1] if added[-1:] == [eos] else added
        return Recipe(str(tokenizer / "tokenizer.json"), document.dtype.name, prefix, [eos])


class Peer:
    """One of the scripts in benchmarks/peers."""

    def __init__(self, name: str, method: str, python: Path, recipe: Recipe) -> None:
        self.name = name
        self.method = method
        self.python = python
        self.recipe = recipe

    def command(self, inputs: Files, out: Path, workers: int) -> list[str]:
        job = Job(list(map(str, inputs)), str(out), workers, self.method, **vars(self.recipe))
        script = f"run_{self.name.replace('-', '_')}"
        if (ROOT / f"benchmarks/peers/{script}_{self.method}.py").exists():
            script += f"_{self.method}"
        return [str(self.python), "-m", f"benchmarks.peers.{script}", json.dumps(job._asdict())]

    def documents(self, out: Path) -> Iterator[NDArray[Any]]:
        for shard in sorted(out.glob("*.bin")):
            ids = np.fromfile(shard, self.recipe.dtype)
            offsets = offsets_of(np.fromfile(shard.with_suffix(".lengths"), np.int64).tolist())
            yield from (ids[start:end] for start, end in pairwise(offsets))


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
