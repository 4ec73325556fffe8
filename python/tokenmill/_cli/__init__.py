"""From raw text to LLM training batches."""

# Start-up time counts, so in this package heavy imports wait until they are needed.

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence

from tokenmill import Error, UsageError
from tokenmill._cli.parser import parse
from tokenmill._text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

COMMANDS = {
    "prepare": "prepare",
    "inspect": "inspect",
    "verify": "verify",
    "report": "report",
    "convert": "convert",
    "train": "train",
    "eval": "evaluate",
    "bench": "bench",
}
EXAMPLES = (
    "tokenmill prepare corpus/*.jsonl.zst -o out --tokenizer gpt2",
    "tokenmill inspect out",
    "tokenmill prepare --help",
)

FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130


class _Messages:
    """Standard error that can't fail: a run is not lost because nobody reads its warnings."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _discard_output(self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _discard_output(descriptor: int) -> None:
    """Keeps Python from flushing into a broken pipe again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # Or Python goes through all that was imported again as it exits.
    sys.stdout = sys.stdout or io.StringIO()  # It is None if the shell closed it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = _Messages(sys.stderr)
    arguments = None
    try:
        try:
            arguments = parse(sys.modules[__name__], sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()  # --help exits from there.
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        resumes = arguments is not None and arguments.resumes(arguments)
        return _fail("interrupted" + "; the same command goes on from here" * resumes, INTERRUPTED)
    except BrokenPipeError:
        _discard_output(sys.stdout.fileno())  # The work is done, and the reader has seen enough.
    except MemoryError:
        return _fail("error: out of memory; ask for fewer workers or smaller sizes", FAILED)
    except OSError as error:
        what = os.fsdecode(error.filename) + ": " if isinstance(error.filename, str | bytes) else ""
        return _fail(f"error: {what}{error.strerror or error}", FAILED)
    except Error as error:
        return _fail(f"error: {error}", WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"tokenmill: {printable(message)}", file=sys.stderr)
    return status
