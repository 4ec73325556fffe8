"""The folder of a training run. docs/train.md specifies its files."""

from __future__ import annotations

import fcntl
import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from tokenmill import Error

FORMAT_VERSION = 1
# Not checkpoint.pt, or --overwrite might remove another tool's.
CHECKPOINT = "tokenmill-checkpoint.pt"
RESULTS = "results.json"
_UNFINISHED = ".tokenmill-unfinished"

Checkpoint = dict[str, Any]


def is_run(folder: str | Path) -> bool:
    return os.path.isfile(os.path.join(folder, CHECKPOINT))


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT
    content = io.BytesIO(path.read_bytes())
    try:
        # torch.load checks no checksum.
        if part := zipfile.ZipFile(content).testzip():
            raise ValueError(part)
        content.seek(0)
        checkpoint: Checkpoint = torch.load(content, map_location="cpu", weights_only=True)
        version = checkpoint["format_version"]
    except MemoryError:
        raise
    except Exception:  # Damage shows as any error of zipfile, zlib, pickle or torch.
        raise Error(
            f"{path}: it is damaged; restore a copy, or train again with --overwrite"
        ) from None
    if version != FORMAT_VERSION:
        raise Error(
            f"{path}: it has format version {version}, and this tokenmill reads {FORMAT_VERSION}; "
            "upgrade tokenmill"
        )
    return checkpoint


class RunFolder:
    """Made by `held`."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        content = io.BytesIO()  # On a full disk, torch's own writer hides the cause.
        torch.save({"format_version": FORMAT_VERSION, **checkpoint}, content)
        self._replace(CHECKPOINT, content.getbuffer())

    def save_results(self, results: dict[str, Any]) -> None:
        self._replace(RESULTS, f"{json.dumps(results, indent=1, allow_nan=False)}\n".encode())

    def clear(self) -> None:
        for name in (RESULTS, CHECKPOINT):  # The last one marks the folder as ours.
            (self.path / name).unlink(missing_ok=True)

    def _replace(self, name: str, content: bytes | memoryview) -> None:
        unfinished = self.path / _UNFINISHED
        try:
            with open(unfinished, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self.path / name)
            os.fsync(self._descriptor)
        except OSError as error:
            raise Error(
                f"{self.path / name}: cannot write it: {error.strerror}; once that is mended, the "
                "same command goes on from the last checkpoint"
            ) from None
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def held(path: Path) -> Iterator[RunFolder]:
    """The folder, made if need be, and locked against other runs."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise Error(f"{path}: cannot make this folder: {error.strerror}; name another") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"{path}: another run is training in it; name another folder") from None
        except OSError:
            pass  # This file system has no locks.
        others = sorted(set(os.listdir(path)) - {_UNFINISHED})
        if others and not is_run(path):
            raise Error(f"{path}: it holds other files, such as {others[0]}; name a new folder")
        if not os.access(path, os.W_OK):
            raise Error(f"{path}: cannot write in it; name another folder")
        yield RunFolder(path, descriptor)
    finally:
        os.close(descriptor)
