"""Counts on the command line."""

import argparse
import re

_SUFFIXES = {"": 0, "K": 3, "M": 6, "B": 9, "G": 9, "T": 12}


def amount(text: str) -> int:
    """From 0, written as 20000, 20,000, 2e4 or 20K."""
    from decimal import Decimal

    plain = re.sub(r"_|,(?=\d{3}\b)", "", text).strip().upper()  # So that 1,2 is not twelve.
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?(?:E\+?[0-9]{1,2})?)([KMBGT]?)", plain):
        number = Decimal(match[1]).scaleb(_SUFFIXES[match[2]])
        if number == int(number) and number < 2**63:
            return int(number)
    raise argparse.ArgumentTypeError(f"it takes a whole number, such as 500 or 20M, not {text!r}")


def positive_amount(text: str) -> int:
    if number := amount(text):
        return number
    raise argparse.ArgumentTypeError("it must be at least 1")
