"""The process that downloads for a Loader: the other end of src/loader/remote/fetcher.h.

Its standard input is a socket, on which all numbers are 64-bit. A request is the most bytes wanted,
the URL's length and the URL. The answer is the object's size, and then its first bytes in parts,
each after its length. In place of a size or a length, -N ends the answer with an error of N bytes.
"""

from __future__ import annotations

import os
import select
import socket
import struct
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tokenmill import Error, _remote

PART_BYTES = 8 << 20
PARTS_AT_ONCE = 8  # One connection to S3 carries far less than a machine's network.

_REQUEST = struct.Struct("=QQ")
_COUNT = struct.Struct("=q")


def serve() -> None:
    loader = socket.socket(fileno=0)
    threading.Thread(target=_end_with, args=(loader,), daemon=True).start()
    with suppress(ConnectionError), loader.makefile("rb") as requests:
        while len(request := requests.read(_REQUEST.size)) == _REQUEST.size:
            most, length = _REQUEST.unpack(request)
            for message in _answer(os.fsdecode(requests.read(length)), most):
                loader.sendall(message)
    os._exit(0)  # Without waiting for the requests under way.


def _end_with(loader: socket.socket) -> None:
    """If the loader is killed, ends this process at once, even in the middle of a request."""
    closing = select.poll()
    closing.register(loader, select.POLLHUP)
    closing.poll()
    os._exit(0)


def _answer(url: str, most: int) -> Iterator[bytes]:
    try:
        system, path = _remote.with_retries(url, "read it", lambda: _remote.filesystem(url))
        size = _remote.with_retries(url, "read it", lambda: system.info(path)["size"])
        yield _COUNT.pack(size)

        def read(start: int) -> bytes:
            wanted = min(PART_BYTES, size - start, most - start)
            part: bytes = system.cat_file(path, start=start, end=start + wanted)
            if len(part) != wanted:
                raise ConnectionError(f"{len(part)} bytes came of the {wanted} asked for")
            return part

        starts = deque(range(0, min(size, most), PART_BYTES))
        coming: deque[Future[bytes]] = deque()
        with ThreadPoolExecutor(PARTS_AT_ONCE) as pool:
            while starts or coming:
                while starts and len(coming) < PARTS_AT_ONCE:
                    call = partial(read, starts.popleft())
                    coming.append(pool.submit(_remote.with_retries, url, "read it", call))
                part = coming.popleft().result()
                yield _COUNT.pack(len(part))
                yield part
    except Error as error:
        # The loader names the URL itself.
        problem = str(error).removeprefix(f"{_remote.shown(url)}: ").encode(errors="replace")
        yield _COUNT.pack(-len(problem)) + problem
