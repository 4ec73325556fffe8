"""A file on an HTTP server, which may ignore ranges or give no length.

This uses the session of fsspec's filesystem, but not its files: those take any failure for a
missing file, and don't notice that one has changed between two requests.
"""

from __future__ import annotations

import asyncio
import re
import zlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote

from tokenmill import _native, _remote
from tokenmill._inputs.calling_thread import wait_for
from tokenmill._inputs.remote import SMALLEST_REQUEST, Reader, RemoteFile

T = TypeVar("T")

_SILENT_SECONDS = 60
_PARTIAL = 206
_BEYOND_THE_END = 416


class HttpFile(RemoteFile):
    def __init__(self, url: str, check_stop: Callable[[], None]) -> None:
        super().__init__(url, "", check_stop)
        if "*" in self.name or (self.name.endswith("/") and "?" not in url):
            raise _native.UsageError(f"{self.name}: HTTP can't list a folder; name each file")
        # Bytes as they are stored, and the URL as it was signed.
        settings = {"auto_decompress": False, "trust_env": True}
        self._system, _ = _remote.filesystem(url, encoded=True, client_kwargs=settings)
        self.size, self.version, self.can_seek = self.retrying(self._probe)

    def open(self) -> Reader:
        return _Download(self)

    def size_and_version(self) -> tuple[int | None, str]:
        return self._probe()[:2]

    def run(self, step: Coroutine[Any, Any, T]) -> T:
        return wait_for(asyncio.run_coroutine_threadsafe(step, self._system.loop), self.check_stop)

    def discard(self, response: Any) -> None:
        self._system.loop.call_soon_threadsafe(response.release)

    async def get(self, span: range | None) -> Any:
        import aiohttp

        headers = {"Accept-Encoding": "identity"}
        if span is not None:
            headers["Range"] = f"bytes={span.start}-{span.stop - 1}"
        session = await self._system.set_session()
        response = await session.get(
            self._system.encode_url(quote(self.url, safe="%/:=&?~#+!$,;'@()*[]")),
            headers=headers,
            # By default, a download has five minutes in all.
            timeout=aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS),
        )
        if response.status == 404:
            response.release()
            raise FileNotFoundError
        if response.status != _BEYOND_THE_END:
            response.raise_for_status()
        return response

    def _probe(self) -> tuple[int | None, str, bool]:
        """With a GET, since a signed URL is good for one method only."""
        response = self.run(self.get(range(1)))
        self.discard(response)
        size, version = _facts(response)
        return size, version, response.status == _PARTIAL and size is not None


def _facts(response: Any) -> tuple[int | None, str]:
    """The whole file's size and version."""
    headers = response.headers
    if response.status == _BEYOND_THE_END:
        return 0, ""
    size = response.content_length
    if response.status == _PARTIAL:
        total = headers.get("Content-Range", "").rpartition("/")[2]
        size = int(total) if total.isdigit() else None
    version = headers.get("ETag") or headers.get("Last-Modified") or ""
    return size, version.encode(errors="replace").decode()


async def _next_bytes(body: Any, size: int) -> bytes:
    try:
        return bytes(await body.read(size))
    except Exception:
        # aiohttp reports a broken connection ahead of the bytes that came before it. Without
        # them, one that always breaks early would get nowhere.
        with suppress(Exception):
            if arrived := body._read_nowait(size):
                return bytes(arrived)
        raise


class _Download:
    """Goes on from the byte that it had reached when a connection failed."""

    def __init__(self, file: HttpFile) -> None:
        self._file = file
        self._response: Any = None
        self._position = self._run_start = 0
        self._end: int | None = None  # Of the response.
        self._start = b""  # The file's first bytes, which are read more than once.
        self._checksum = 0  # Of all before the position, if the server ignores ranges.

    def __del__(self) -> None:
        self._hang_up()

    def read_some(self, offset: int, size: int) -> bytes:
        if offset < len(self._start):
            return self._start[offset : offset + size]
        if self._file.size is not None and offset >= self._file.size:
            return b""
        data = self._file.retrying(lambda: self._read(offset, size))
        if offset == len(self._start) < SMALLEST_REQUEST:
            self._start += data
        return data

    def _hang_up(self) -> None:
        if self._response is not None:
            self._file.discard(self._response)
            self._response = None

    def _read(self, offset: int, size: int) -> bytes:
        try:
            if self._response is None or offset != self._position or offset == self._end:
                self._connect(offset, size)
            data = self._receive(size)
            if not data and self._end is not None:
                raise ConnectionError("the connection ended before the file did")
        except BaseException:
            self._hang_up()
            raise
        self._position += len(data)
        if not self._file.can_seek:
            self._checksum = zlib.crc32(data, self._checksum)
        return data

    def _receive(self, size: int) -> bytes:
        return self._file.run(_next_bytes(self._response.content, size))

    def _connect(self, offset: int, size: int) -> None:
        self._hang_up()
        file, span = self._file, None
        if offset != self._position:
            self._run_start = offset
        self._end = file.size
        if file.can_seek and file.size is not None:
            wanted = max(size, SMALLEST_REQUEST, 4 * (offset - self._run_start))
            span = range(offset, min(offset + wanted, file.size))
        self._response = file.run(file.get(span))
        size_now, version = _facts(self._response)
        if version != file.version or (size_now != file.size and None not in (size_now, file.size)):
            raise file.changed()
        if self._response.status == _PARTIAL:
            sent = re.match(r"bytes (\d+)-(\d+)", self._response.headers.get("Content-Range", ""))
            if sent is None or int(sent[1]) != offset:
                raise ConnectionError("the server sends another range than was asked for")
            self._end = int(sent[2]) + 1
        else:
            self._skip(offset)
        self._position = offset

    def _skip(self, count: int) -> None:
        checksum, left = 0, count
        while left > 0:
            data = self._receive(left)
            if not data:
                raise ConnectionError("the connection ended sooner than before")
            checksum = zlib.crc32(data, checksum)
            left -= len(data)
        if not self._file.can_seek and count == self._position and checksum != self._checksum:
            raise self._file.changed()
        self._checksum = checksum
