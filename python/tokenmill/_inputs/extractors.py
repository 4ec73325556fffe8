"""Processes that extract text, one for each worker that needs one.

Threads won't do: resiliparse holds the GIL, PDFium isn't thread-safe, and neither can be stopped.
"""

from __future__ import annotations

import importlib.metadata
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, cast

from tokenmill import _native
from tokenmill._inputs import POLL_SECONDS
from tokenmill._inputs.pages import Page

Request = tuple[str, bytes, str]  # The arguments of pages.extract().

# The format's name, the extra, and its packages.
_NEEDS = {
    "html": ("HTML", "web", ["resiliparse"]),
    "http": ("WARC", "web", ["fastwarc", "resiliparse"]),
    "pdf": ("PDF", "pdf", ["pypdfium2"]),
}
_MAIN = "import sys; sys.path[:] = sys.argv[1:]; from tokenmill._inputs.pages import serve; serve()"
_CRASHES = (
    signal.SIGSEGV,
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGILL,
    signal.SIGTRAP,
)


def versions_for(name: str, kind: str) -> dict[str, str]:
    what, extra, packages = _NEEDS[kind]
    try:
        return {package: importlib.metadata.version(package) for package in packages}
    except importlib.metadata.PackageNotFoundError:
        raise _native.Error(
            f"{name}: reading {what} needs {' and '.join(packages)}; "
            f"run `pip install 'tokenmill[{extra}]'`"
        ) from None


class _Extractor:
    def __init__(self) -> None:
        # In its own session, Ctrl-C doesn't reach it. It ends when its input does.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def ask(self, request: Request, check_stop: Callable[[], None]) -> Page | int:
        """The page, or else the status that the process ended with."""
        answers = select.poll()
        answers.register(self._answers, select.POLLIN)
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            while not answers.poll(POLL_SECONDS * 1000):
                check_stop()
            return cast(Page, pickle.load(self._answers))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(BrokenPipeError):
            self._requests.close()


Extractors = list[_Extractor]


def extract(idle: Extractors, name: str, request: Request, check_stop: Callable[[], None]) -> Page:
    def ask(extractor: _Extractor) -> Page | int:
        answer = None
        try:
            answer = extractor.ask(request, check_stop)
        finally:
            idle.append(extractor) if isinstance(answer, Page) else extractor.close()
        return answer

    check_stop()
    try:
        used = idle.pop()
    except IndexError:
        used = None
    answer = ask(used) if used else None
    # A used process may have ended of what earlier pages did to it, and which those were depends
    # on the workers. Only a new one can blame this page.
    if not isinstance(answer, Page):
        answer = ask(_Extractor())
    if isinstance(answer, Page):
        return answer
    if -answer in _CRASHES:
        return Page(problem="the library that extracts its text crashed on it")
    raise _native.Error(
        f"{name}: the process that extracts its text ended with status {answer}; if memory ran "
        "out, run the command again with fewer --workers"
    )
