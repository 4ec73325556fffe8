"""Where training and evaluation say how they are getting on."""

from typing import Protocol


class Display(Protocol):
    def progress(self, phase: str, done: int, total: int, note: str = "") -> None:
        """In tokens. It may be called at every step."""

    def say(self, line: str) -> None: ...
    def warn(self, message: str) -> None: ...
