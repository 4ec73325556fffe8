"""From raw text to LLM training tokens."""

import importlib

from tokenmill._native import Error, UsageError
from tokenmill._prepare import detect_schema, prepare
from tokenmill.tokenizer import Tokenizer

# Imports are a good part of a small job's time, so the modules that `prepare` loads leave out even
# `typing` (type checkers know this name anyway), and the others load when they are first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenmill._convert import convert
    from tokenmill._stream import stream
    from tokenmill._verify import verify
    from tokenmill.dataset import Dataset
    from tokenmill.loader import Loader
    from tokenmill.token_batch import TokenBatch
else:
    _LAZY = {
        "Dataset": "tokenmill.dataset",
        "Loader": "tokenmill.loader",
        "TokenBatch": "tokenmill.token_batch",
        "convert": "tokenmill._convert",
        "stream": "tokenmill._stream",
        "verify": "tokenmill._verify",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'tokenmill' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__all__ = [
    "Dataset",
    "Error",
    "Loader",
    "TokenBatch",
    "Tokenizer",
    "UsageError",
    "convert",
    "detect_schema",
    "prepare",
    "stream",
    "verify",
]
