"""From raw text to LLM training batches. The names in `__all__` are the whole public API."""

import _signal  # type: ignore[import-not-found]  # `signal` takes a millisecond to import.
import importlib

# Ctrl-C waits, since nanobind aborts the process if making one of its enums raises.
_blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])
try:
    from tokenmill._native import Error, UsageError
    from tokenmill._native import version as __version__
finally:
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _blocked)

from tokenmill._prepare import detect_schema, prepare
from tokenmill._tokenizer import Tokenizer

# Imports are a good part of a small job's time, so the modules that `prepare` loads leave out even
# `typing` (type checkers know this name anyway), and the others load when they are first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._convert import convert
    from tokenmill._dataset import Conversation, Dataset, Origin, Pair
    from tokenmill._loader import Loader, Samples
    from tokenmill._loader._reports import Plan, PlannedSource, Span
    from tokenmill._stream import stream
    from tokenmill._stream.batches import Stream
    from tokenmill._token_batch import TokenBatch
    from tokenmill._verify import verify
else:
    _LAZY = {
        "convert": "tokenmill._convert",
        "stream": "tokenmill._stream",
        "Stream": "tokenmill._stream.batches",
        "verify": "tokenmill._verify",
        **dict.fromkeys(("Conversation", "Dataset", "Origin", "Pair"), "tokenmill._dataset"),
        **dict.fromkeys(("Loader", "Samples"), "tokenmill._loader"),
        **dict.fromkeys(("Plan", "PlannedSource", "Span"), "tokenmill._loader._reports"),
        "TokenBatch": "tokenmill._token_batch",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'tokenmill' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


__all__ = [
    "Conversation",
    "Dataset",
    "Error",
    "Loader",
    "Origin",
    "Pair",
    "Plan",
    "PlannedSource",
    "Samples",
    "Span",
    "Stream",
    "TokenBatch",
    "Tokenizer",
    "UsageError",
    "__version__",
    "convert",
    "detect_schema",
    "prepare",
    "stream",
    "verify",
]
