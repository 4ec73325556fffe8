"""Reading what users type, and wording what they are told."""

import re
import sys
import warnings
from collections.abc import Collection

# Control characters but tab and newline, overrides of text direction, and stray bytes of a name.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SUFFIXES = {"": 0, "K": 3, "M": 6, "B": 9, "G": 9, "T": 12}


def printable(text: str) -> str:
    """`text`, with an escape for whatever could drive a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def parse_count(text: str) -> int | None:
    """From 0, written as 20000, 20,000, 2e4 or 20K."""
    from decimal import Decimal

    plain = re.sub(r"_|,(?=\d{3}\b)", "", text).strip().upper()  # So that 1,2 is not twelve.
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?(?:E\+?[0-9]{1,2})?)([KMBGT]?)", plain):
        number = Decimal(match[1]).scaleb(_SUFFIXES[match[2]])
        if number == int(number) and number < 2**63:
            return int(number)
    return None


def nearest(given: str, known: Collection[str]) -> str | None:
    """The one name that `given` is the start of, or else one that is spelled much like it."""
    import difflib

    longer = [name for name in known if name.startswith(given) and len(given.lstrip("-")) > 2]
    near = longer if len(longer) == 1 else difflib.get_close_matches(given, known, 1, 0.75)
    return near[0] if near else None


def warn_caller(message: str) -> None:
    """As from the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenmill."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
