"""One run's chat template. Rendering holds the GIL, so other threads get helper processes."""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Callable

import jinja2

from tokenmill import _native
from tokenmill._chat import rendering
from tokenmill._chat.templates import Template
from tokenmill._helpers import Helpers

_MAIN = "from tokenmill._chat.rendering import answer; serve(answer)"
# Until rendering has taken this long, waiting costs less than starting a process.
_SECONDS_BEFORE_HELPERS = 0.1


class Renderer:
    def __init__(self, template: Template, check_stop: Callable[[], None]) -> None:
        self._name = template.name
        self._fixed = (template.source, template.tool_source), template.tokens
        self._check_stop = check_stop
        self._lock = threading.Lock()
        self._seconds = 0.0
        self._helpers = Helpers(_MAIN)
        try:
            for source in self._fixed[0]:
                rendering.compiled(source)
        except jinja2.TemplateSyntaxError as error:
            raise _native.Error(
                f"{template.name}: line {error.lineno} of the chat template: {error.message}; "
                "mend it, or pass another with --chat-template"
            ) from None
        digest = hashlib.sha256(ascii(self._fixed).encode()).hexdigest()[:16]
        self.libraries = f"jinja2 {jinja2.__version__}, chat template {digest}"

    def render(self, requests: bytes) -> bytes:
        self._check_stop()
        if self._lock.acquire(blocking=self._seconds < _SECONDS_BEFORE_HELPERS):
            start = time.perf_counter()
            try:
                return rendering.answer(*self._fixed, requests)
            finally:
                self._seconds += time.perf_counter() - start
                self._lock.release()
        reply: bytes | int = self._helpers.ask((*self._fixed, requests), self._check_stop)
        if isinstance(reply, bytes):
            return reply
        raise _native.Error(
            f"{self._name}: the process that renders its chat template ended with status {reply}; "
            "if memory ran out, run the command again with fewer --workers"
        )

    def close(self) -> None:
        self._helpers.close()
