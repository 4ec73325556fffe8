"""Workers as child processes. They are new interpreters: a fork would copy the caller's locks."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from queue import SimpleQueue

from tokenmill import _native
from tokenmill._runners.crew import Launcher, Message
from tokenmill._runners.sizing import Capacity
from tokenmill._runners.worker import GRACE_SECONDS, Kind, serve

_MAIN = (
    "import sys; sys.path[:] = sys.argv[3:]; from tokenmill._runners.processes import main; "
    "main(int(sys.argv[1]), int(sys.argv[2]))"
)


class Processes(Launcher):
    def __init__(self) -> None:
        self._children: dict[int, tuple[subprocess.Popen[bytes], Connection]] = {}
        # A file, since writing megabytes to a socket would wait for each child in turn.
        self._assigned: int | None = None

    def open(self, cpus: int) -> Capacity:
        cpus = cpus or _native.usable_cpus()
        return Capacity(cpus, [cpus])

    def assign(self, assigned: bytes, threads: int) -> None:
        self._assigned = os.memfd_create("tokenmill-assignment")
        with open(self._assigned, "wb", closefd=False) as file:
            file.write(assigned)

    def launch(self, worker: int) -> None:
        assert self._assigned is not None
        ours, theirs = Pipe()
        with theirs:
            descriptors = (theirs.fileno(), self._assigned)
            # In its own session, Ctrl-C doesn't reach it. It ends when our end is closed.
            process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, *map(str, descriptors), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,
            )
        self._children[worker] = process, ours

    def send(self, worker: int, order: bytes) -> None:
        with suppress(ConnectionError):
            self._children[worker][1].send_bytes(order)

    def receive(self, seconds: float) -> list[Message]:
        readable = set(wait([link for _, link in self._children.values()], seconds))
        messages: list[Message] = []
        for worker, (process, link) in self._children.items():
            if link in readable:
                try:
                    kind, content = link.recv()
                    messages.append((worker, kind, content))
                except (EOFError, OSError):
                    messages.append((worker, Kind.LOST, _ending_of(process)))
            elif process.poll() is not None and not link.poll():  # A fork of it has its socket.
                messages.append((worker, Kind.LOST, _ending_of(process)))
        return messages

    def name(self, worker: int) -> str:
        return f"the worker process {self._children[worker][0].pid}"

    def end(self, worker: int) -> None:
        process, link = self._children.pop(worker)
        link.close()
        process.kill()
        with suppress(subprocess.TimeoutExpired):  # It may be stuck on a file system.
            process.wait(GRACE_SECONDS)

    def close(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for worker in self._children:
                self.send(worker, b"")
            for _, link in self._children.values():
                with suppress(EOFError, OSError):
                    while link.poll(max(0, deadline - time.monotonic())):
                        link.recv_bytes()
        finally:
            for worker in [*self._children]:
                self.end(worker)
            if self._assigned is not None:
                os.close(self._assigned)


def _ending_of(process: subprocess.Popen[bytes]) -> bytes:
    try:
        status = process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        return b"closed its connection"
    if status >= 0:
        return f"ended with status {status}".encode()
    if -status == signal.SIGKILL:
        return b"was killed (if memory ran out, lower --workers or --memory)"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})".encode()


def main(link_descriptor: int, assigned_descriptor: int) -> None:
    os.set_inheritable(link_descriptor, False)
    link = Connection(link_descriptor)
    with open(f"/proc/self/fd/{assigned_descriptor}", "rb") as file:  # With an offset of its own.
        assigned = file.read()
    os.close(assigned_descriptor)
    orders: SimpleQueue[bytes] = SimpleQueue()
    stop = threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while order := link.recv_bytes():
                orders.put(order)
        stop.set()
        orders.put(b"")
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    def tell(kind: int, content: bytes) -> None:
        with suppress(ConnectionError):
            link.send((kind, content))

    threading.Thread(target=listen, daemon=True).start()
    serve(assigned, None, orders, stop, tell)
    for stream in (sys.stdout, sys.stderr):  # A stage may have printed.
        with suppress(Exception):
            stream.flush()
    os._exit(0)  # Taking the interpreter apart would only keep the driver waiting.
