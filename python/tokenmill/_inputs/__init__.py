"""The readers that the engine borrows from Python. Each is imported when an input needs it."""

from __future__ import annotations

import os
from collections.abc import Callable

from tokenmill import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._chat.renderer import Renderer
    from tokenmill._helpers import Helpers
    from tokenmill._inputs.objects import Given
    from tokenmill._inputs.pages import Page
    from tokenmill._inputs.remote import RemoteFile
    from tokenmill._inputs.tables import Table

# How long a thread waits before it looks whether the run is being stopped.
POLL_SECONDS = 0.1


class BadInput(Exception):
    """An input's content is at fault. The engine adds its name, and may go on without it."""


class Readers:
    """A run's Host and Renderer, as in formats/host.h and chat/renderer.h. For any thread."""

    def __init__(self, given: Given | None = None) -> None:
        self.given = given
        self.stopped = False
        self._versions: dict[str, dict[str, str]] = {}  # By kind of page, then by package.
        self._extractors: dict[str, Helpers] = {}  # By kind of page.
        self._renderer: Renderer | None = None

    def check_stop(self) -> None:
        if self.stopped:
            raise _native.Error("the run was stopped")

    def files_at(self, url: str) -> list[RemoteFile]:
        from tokenmill._inputs.remote import files_at

        return files_at(url, self.check_stop)

    def open_table(
        self, kind: str, source: bytes | Callable[[int, int], bytes], size: int | None
    ) -> Table:
        from tokenmill._inputs.table_files import ArrowFile, ParquetFile

        return (ParquetFile if kind == "parquet" else ArrowFile)(source, size, self.check_stop)

    def require(self, name: str, kind: str) -> None:
        from tokenmill._inputs.extractors import versions_for

        if kind not in self._versions:
            self._versions[kind] = versions_for(name, kind)

    def extract(self, name: str, kind: str, content: bytes, encoding: str) -> Page:
        from tokenmill._inputs.extractors import extract, new_extractors

        self.require(name, kind)
        helpers = self._extractors.setdefault(kind, new_extractors())
        return extract(helpers, name, (kind, content, encoding), self.check_stop)

    def libraries(self) -> str:
        used = {item for versions in self._versions.values() for item in versions.items()}
        return ", ".join(f"{package} {version}" for package, version in sorted(used))

    def load_template(
        self, files: _native.TokenizerFiles, option: bytes, bos: str, eos: str, eos_wins: bool
    ) -> tuple[str, str, str, bool]:
        from tokenmill._chat.renderer import Renderer
        from tokenmill._chat.templates import choose_template

        template = choose_template(files, os.fsdecode(option), bos, eos, eos_wins)
        self._renderer = Renderer(template, self.check_stop)
        return template.name, template.source, self._renderer.libraries, template.is_file

    def render(self, requests: bytes) -> bytes:
        assert self._renderer is not None
        return self._renderer.render(requests)

    def close(self) -> None:
        for helpers in self._extractors.values():
            helpers.close()
        if self._renderer is not None:
            self._renderer.close()
