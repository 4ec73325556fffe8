"""The progress bar."""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rich.progress import Progress

# A run that is over sooner doesn't pay for importing rich.
_DELAY_SECONDS = 0.25


class ProgressBar:
    """Drawn on standard error if that is a terminal, and only when it is told of progress."""

    def __init__(self, in_bytes: bool = True) -> None:
        self._in_bytes = in_bytes
        self._due = time.monotonic() + _DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: Progress | None = None
        self._phase = ""

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def update(
        self, bytes_read: int, bytes_total: int, _documents: int, tokens: int, phase: str
    ) -> None:
        self.show(phase, bytes_read, bytes_total, f"{tokens:,} tokens" if tokens else "")

    def show(self, phase: str, done: int, total: int, note: str) -> None:
        if self._bar is None:
            if time.monotonic() < self._due or done in (0, total):
                return
            self._bar = _new_bar(self._in_bytes)
            self._bar.start()
        if not self._bar.task_ids or phase != self._phase:
            # A new task, or the speed and the time left would go by the phase before.
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(phase, total=total, completed=done, note="")
            self._phase = phase
        (task,) = self._bar.task_ids
        self._bar.update(task, completed=done, total=total, note=note, refresh=True)

    def print(self, line: str) -> None:
        """Write a line above the bar."""
        if self._bar is None:
            print(line, file=sys.stderr)
        else:
            self._bar.console.out(line, highlight=False)


def _new_bar(in_bytes: bool) -> Progress:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    sizes = [
        progress.DownloadColumn(table_column=Column(no_wrap=True)),
        progress.TransferSpeedColumn(table_column=Column(no_wrap=True)),
    ]
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(bar_width=None),
        progress.TaskProgressColumn(),
        *(sizes if in_bytes else ()),
        progress.TextColumn("{task.fields[note]}"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
