"""What training and evaluation say on standard error."""

from __future__ import annotations

import sys
import time

from tokenmill._cli.progress import ProgressBar
from tokenmill._text import printable

_BAR_SECONDS = 0.1
_LINE_SECONDS = 30


class TerminalDisplay:
    """Progress is a bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._bar = ProgressBar(in_bytes=False)
        self._on_terminal = sys.stderr.isatty()
        self._shown = time.monotonic()

    def __enter__(self) -> TerminalDisplay:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.__exit__()

    def progress(self, phase: str, done: int, total: int, note: str = "") -> None:
        if time.monotonic() - self._shown < (_BAR_SECONDS if self._on_terminal else _LINE_SECONDS):
            return
        self._shown = time.monotonic()
        if self._on_terminal:
            self._bar.show(phase, done, total, note)
        else:
            self.say(f"{phase}: {done:,} of {total:,} tokens" + (f", {note}" if note else ""))

    def say(self, line: str) -> None:
        self._bar.print(printable(line))

    def warn(self, message: str) -> None:
        self.say(f"tokenmill: warning: {message}")
