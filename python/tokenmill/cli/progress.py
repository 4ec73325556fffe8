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
    """Drawn on standard error if that is a terminal, and only when `update` is called."""

    def __init__(self) -> None:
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
        if self._bar is None:
            if time.monotonic() < self._due or bytes_read in (0, bytes_total):
                return
            self._bar = _new_bar()
            self._bar.start()
        if not self._bar.task_ids or phase != self._phase:
            # A new task, or the speed and the time left would go by the phase before.
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(phase, total=bytes_total, completed=bytes_read, tokens="")
            self._phase = phase
        (task,) = self._bar.task_ids
        made = f"{tokens:,} tokens" if tokens else ""
        self._bar.update(task, completed=bytes_read, total=bytes_total, tokens=made, refresh=True)

    def print(self, line: str) -> None:
        """Write a line above the bar."""
        if self._bar is None:
            print(line, file=sys.stderr)
        else:
            self._bar.console.out(line, highlight=False)


def _new_bar() -> Progress:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(bar_width=None),
        progress.TaskProgressColumn(),
        progress.DownloadColumn(table_column=Column(no_wrap=True)),
        progress.TransferSpeedColumn(table_column=Column(no_wrap=True)),
        progress.TextColumn("{task.fields[tokens]}"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
