"""Times a command, and follows the memory of all the processes that come from it."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

LEAST_PAUSE_SECONDS = 0.01
# A look walks every process's page tables. Pausing this many times as long keeps it from slowing
# what it measures.
PAUSE_RATIO = 40
STOP_SECONDS = 10  # Ray takes some to shut down.


class Usage(NamedTuple):
    status: int
    seconds: float
    peak_bytes: int


class ProcessTree:
    """A process and its descendants. One that was seen stays in it when its parent ends."""

    def __init__(self) -> None:
        self._members: set[int] = set()
        self._parents: dict[int, int] = {}
        self._update()  # The first look is the slow one, and would be followed by a long pause.

    def add_root(self, pid: int) -> None:
        self._members.add(pid)

    def memory(self) -> int:
        """The sum of their PSS, in which a page that several of them share counts once."""
        self._update()
        # Parents first: a child that ended meanwhile would leave its share to be counted again.
        return sum(1024 * _number(pid, "smaps_rollup", b"Pss") for pid in sorted(self._members))

    def _update(self) -> None:
        alive = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
        self._parents = {
            pid: self._parents[pid] if pid in self._parents else _number(pid, "status", b"PPid")
            for pid in alive
        }
        while children := {
            pid
            for pid, parent in self._parents.items()
            if parent in self._members and pid not in self._members
        }:
            self._members |= children
        self._members &= self._parents.keys()


def _number(pid: int, file: str, key: bytes) -> int:
    """0 if the process has ended."""
    try:
        with open(f"/proc/{pid}/{file}", "rb", buffering=0) as lines:
            found = re.search(rb"\n%s:\s*(\d+)" % key, lines.read())
    except OSError:
        return 0
    return int(found[1]) if found else 0


def measure(command: Sequence[str], folder: Path, log: Path) -> Usage:
    """Runs it in `folder`, with all that it prints going to `log`."""
    peak, ended, tree = 0, threading.Event(), ProcessTree()

    def follow() -> None:
        nonlocal peak
        cost = 0.0
        while not ended.wait(max(LEAST_PAUSE_SECONDS, PAUSE_RATIO * cost)):
            before = time.thread_time()
            peak = max(peak, tree.memory())
            cost = time.thread_time() - before

    with log.open("wb") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    tree.add_root(process.pid)
    follower = threading.Thread(target=follow)
    try:
        follower.start()
        status = process.wait()
        seconds = time.perf_counter() - start
    finally:
        ended.set()
        _stop(process)
    follower.join()
    return Usage(status, seconds, peak)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """A terminal's Ctrl-C has reached it too, and a second would cut its tidying short."""
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()
