"""Processes that extract text, one for each worker that needs one.

Threads won't do: resiliparse holds the GIL, PDFium isn't thread-safe, and neither can be stopped.
"""

from __future__ import annotations

import importlib.metadata
import signal
from collections.abc import Callable

from tokenmill import _native
from tokenmill._extras import install_extra
from tokenmill._helpers import Helpers
from tokenmill._inputs.pages import Page

Request = tuple[str, bytes, str]  # The arguments of pages.extract().

# The format's name, the extra, and its packages.
_NEEDS = {
    "html": ("HTML", "web", ["resiliparse"]),
    "http": ("WARC", "web", ["fastwarc", "resiliparse"]),
    "pdf": ("PDF", "pdf", ["pypdfium2"]),
}
_MAIN = "from tokenmill._inputs.pages import extract; serve(extract)"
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
            f"{name}: reading {what} needs {' and '.join(packages)}; {install_extra(extra)}"
        ) from None


def new_extractors() -> Helpers:
    return Helpers(_MAIN)


def extract(helpers: Helpers, name: str, request: Request, check_stop: Callable[[], None]) -> Page:
    answer: Page | int = helpers.ask(request, check_stop)
    if isinstance(answer, Page):
        return answer
    if -answer in _CRASHES:
        return Page(problem="the library that extracts its text crashed on it")
    raise _native.Error(
        f"{name}: the process that extracts its text ended with status {answer}; if memory ran "
        "out, run the command again with fewer --workers"
    )
