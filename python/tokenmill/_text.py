"""What messages have in common."""

import re
import sys
import warnings

# Control characters but tab and newline, overrides of text direction, and stray bytes of a name.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text`, with an escape for whatever could drive a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn_caller(message: str) -> None:
    """As from the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenmill."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
