"""Runs commands within a common time limit, and reports on each."""

import os
import signal
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Step(NamedTuple):
    name: str
    command: Sequence[str | Path]
    seconds: float  # The most that it may take.


class Runner:
    def __init__(self, seconds: float, environment: Mapping[str, str]) -> None:
        self._deadline = time.monotonic() + seconds
        self._environment = environment
        self._running: set[int] = set()
        self.failed: list[str] = []

    def run(self, *steps: Step) -> None:
        """All at once."""
        with ThreadPoolExecutor(len(steps)) as pool:
            try:
                for report in pool.map(self._report_of, steps):
                    print(report, flush=True)
            finally:
                for process in self._running.copy():
                    end_group(process)

    def _report_of(self, step: Step) -> str:
        start = time.monotonic()
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            process = subprocess.Popen(
                step.command,
                stdout=output,
                stderr=output,
                env=self._environment,
                start_new_session=True,  # So that what it starts can be ended with it.
            )
            self._running.add(process.pid)
            try:
                status = process.wait(min(step.seconds, self._deadline - start))
                verdict = "passed" if status == 0 else f"FAILED with status {status}"
            except subprocess.TimeoutExpired:
                verdict = "FAILED: out of time"
                end_group(process.pid)
            self._running.discard(process.pid)
            output.seek(0)
            printed = textwrap.indent("".join(output.readlines()[-80:]), "    ")
        if verdict != "passed":
            self.failed.append(step.name)
        return f"{step.name}: {verdict} ({time.monotonic() - start:.0f} s)\n{printed}"


def end_group(leader: int) -> None:
    try:
        os.killpg(leader, signal.SIGKILL)
    except ProcessLookupError:
        return
