"""Files at URLs, through fsspec."""

from __future__ import annotations

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, Protocol, TypeVar

from tokenmill import _native, _remote
from tokenmill._inputs import POLL_SECONDS
from tokenmill._inputs.calling_thread import in_background, wait_for

T = TypeVar("T")

# Requests grow with the run of bytes that were read in order: a look at a file's start is cheap,
# and a long read makes few of them.
SMALLEST_REQUEST = 320 << 10
_LARGEST_BLOCK = 16 << 20
_VERSION_KEYS = ("ETag", "etag", "blob_id", "xet_hash", "generation", "mtime", "LastModified")


class Reader(Protocol):
    def read_some(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes; none only at the end."""


class RemoteFile(ABC):
    """What RemoteFile in src/formats/host.h is made from."""

    size: int | None
    version: str
    can_seek = True

    def __init__(self, url: str, inside: str, check_stop: Callable[[], None]) -> None:
        self.url = url
        self.name = _remote.shown(url)
        self.inside = inside
        self.check_stop = check_stop

    @property
    def version_number(self) -> int:
        """Stands in for a local file's time."""
        return int.from_bytes(hashlib.sha256(self.version.encode()).digest()[:7], "little")

    @abstractmethod
    def open(self) -> Reader: ...

    @abstractmethod
    def size_and_version(self) -> tuple[int | None, str]:
        """As they are now."""

    def has_changed(self) -> bool:
        return self.retrying(self.size_and_version) != (self.size, self.version)

    def changed(self) -> _native.Error:
        return _native.Error(
            f"{self.name}: it changed after the run began; run again once it is complete"
        )

    def retrying(self, call: Callable[[], T]) -> T:
        return _retrying(self.url, call, self.check_stop)


def _retrying(url: str, call: Callable[[], T], check_stop: Callable[[], None]) -> T:
    def sleep(seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            check_stop()
            time.sleep(min(left, POLL_SECONDS))

    return _remote.with_retries(url, "read it", call, sleep)


class _Object(RemoteFile):
    """A file in a filesystem that can list, and read any range."""

    def __init__(
        self, protocol: str, system: Any, info: Any, inside: str, check_stop: Callable[[], None]
    ) -> None:
        super().__init__(f"{protocol}://{info['name']}", inside, check_stop)
        self._system = system
        self._path = info["name"]
        self._on_hub = protocol == "hf"
        self.size, self.version = self._facts(info)

    @staticmethod
    def _facts(info: Any) -> tuple[int, str]:
        return info["size"], next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), "")

    def open(self) -> Reader:
        return _Blocks(self)

    def size_and_version(self) -> tuple[int | None, str]:
        fresh = {"refresh": True, "expand_info": True} if self._on_hub else {}
        info = in_background(partial(self._system.info, self._path, **fresh))
        return self._facts(wait_for(info, self.check_stop))

    def request(self, start: int, end: int) -> Future[bytes]:
        exact = {"cache_type": "none"} if self._on_hub else {}
        read = partial(self._system.cat_file, self._path, start=start, end=end, **exact)
        return in_background(read)


class _Blocks:
    """Asks for the next block while one is being used."""

    def __init__(self, file: _Object) -> None:
        self._file = file
        self._size = file.size or 0
        self._start = self._run_start = 0
        self._block = b""
        self._ahead: tuple[int, int, Future[bytes]] | None = None

    def read_some(self, offset: int, size: int) -> bytes:
        if offset >= self._size:
            return b""
        if not 0 <= offset - self._start < len(self._block):
            if offset != self._start + len(self._block):
                self._run_start = offset
            self._block = self._file.retrying(lambda: self._fetch(offset, size))
            self._start = offset
            end = offset + len(self._block)
            if offset > self._run_start and end < self._size:
                self._ahead = self._request(end, size)
        return self._block[offset - self._start : offset - self._start + size]

    def _request(self, start: int, size: int) -> tuple[int, int, Future[bytes]]:
        wanted = max(size, SMALLEST_REQUEST, start - self._run_start)
        end = min(start + min(wanted, _LARGEST_BLOCK), self._size)
        return start, end, self._file.request(start, end)

    def _fetch(self, offset: int, size: int) -> bytes:
        ahead, self._ahead = self._ahead, None
        _, end, future = ahead if ahead and ahead[0] == offset else self._request(offset, size)
        block = wait_for(future, self._file.check_stop)
        if len(block) != end - offset:
            if self._file.has_changed():
                raise self._file.changed()
            raise ConnectionError(f"{len(block)} bytes came of the {end - offset} asked for")
        return block


def files_at(url: str, check_stop: Callable[[], None]) -> list[RemoteFile]:
    protocol = _remote.protocol_of(url)
    if protocol in ("http", "https"):
        from tokenmill._inputs.http import HttpFile

        return [HttpFile(url, check_stop)]
    # The hub's filesystem looks up a file's folder for each request, unless it has the listing.
    cached = {"use_listings_cache": True, "skip_instance_cache": True} if protocol == "hf" else {}
    system, path = _remote.filesystem(url, **cached)
    listing = _retrying(
        url, lambda: wait_for(in_background(lambda: _list(system, path)), check_stop), check_stop
    )
    return [_Object(protocol, system, info, inside, check_stop) for info, inside in listing]


def _list(system: Any, path: str) -> list[tuple[Any, str]]:
    """Each file's details, and its path inside a folder that `path` stands for."""
    try:
        matches = [system.info(path)]
    except FileNotFoundError:
        if not any(mark in path for mark in "*?["):
            raise
        # As in a shell, a pattern finds no hidden name that it doesn't spell.
        hidden = path.count("/.")
        found = system.glob(path, detail=True).values()
        matches = [info for info in found if info["name"].count("/.") <= hidden]
    files = {}
    for match in matches:
        if match["type"] != "directory":
            files[match["name"]] = match, ""
            continue
        for name, info in system.find(match["name"], detail=True).items():
            files.setdefault(name, (info, name[len(match["name"].rstrip("/")) + 1 :]))
    # S3 consoles mark a folder with an empty object.
    return [file for name, file in files.items() if not name.endswith("/")]
